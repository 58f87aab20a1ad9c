#include "target/core_libraries.h"

#include <elf.h>
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

struct CoreLibrary {
  std::string_view table;
  std::string_view soname;   // empty for the loader, whose name depends on the architecture
  std::string_view needed;   // besides the loader
  std::string_view columns;  // those of data/distributions.tsv that decide what it holds
  uint64_t tls_bytes = 0;
};

constexpr std::string_view kGlibcColumns = "release GLIBC named_versions";
constexpr CoreLibrary kMusl = {"musl", "", "", "release"};
constexpr auto kGlibcLibraries = std::to_array<CoreLibrary>({
    {"ld", "", "", "name"},
    {"libc", "libc.so.6", "", kGlibcColumns, 144},
    {"libm", "libm.so.6", "libc.so.6", kGlibcColumns},
    {"libmvec", "libmvec.so.1", "libm.so.6 libc.so.6", kGlibcColumns},
    {"libpthread", "libpthread.so.0", "libc.so.6", kGlibcColumns},
    {"libdl", "libdl.so.2", "libc.so.6", kGlibcColumns},
    {"librt", "librt.so.1", "libpthread.so.0 libc.so.6", kGlibcColumns},
    {"libutil", "libutil.so.1", "libc.so.6", kGlibcColumns},
    {"libresolv", "libresolv.so.2", "libc.so.6", kGlibcColumns},
    {"libanl", "libanl.so.1", "libpthread.so.0 libc.so.6", kGlibcColumns},
    {"libstdc++", "libstdc++.so.6", "libm.so.6 libc.so.6 libgcc_s.so.1", "GLIBCXX CXXABI named_versions", 32},
    {"libgcc_s", "libgcc_s.so.1", "libc.so.6", "GCC"},
    {"libz", "libz.so.1", "libc.so.6", "ZLIB"},
});

Table symbol_table(const Release& release, std::string_view name) {
  return Table(data_file(fmt::format("core-symbols/{}/{}.tsv", release.architecture->name, name)));
}

// The hash of DT_HASH, which version records carry.
uint32_t version_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<unsigned char>(c);
    hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

// Gives the version's index.
uint16_t define_version(ObjectFacts& facts, std::string_view name) {
  auto& defined = facts.version_definitions;
  const auto known = std::ranges::find(defined, name, &SymbolVersion::name);
  if (known != defined.end()) return known->index;
  defined.push_back({.name = std::string(name),
                     .hash = version_hash(name),
                     .index = static_cast<uint16_t>(defined.size() + 1),
                     .base = defined.empty()});
  return defined.back().index;
}

// The strings by which the release's loader would show its behaviours.
Strings loader_marks(const Release& release) {
  std::string_view patched;
  for (const Table::Row& row : Table(data_file("core-symbols/loaders.tsv"))) {
    if (row["vendor"] == (*release.family)["vendor"] && row["release"] == release.libc_version)
      patched = row["differs_in"];
  }
  const auto at_least = [&](std::string_view other) {
    return compare_versions(release.libc_version, other) >= 0;
  };
  Strings marks;
  for (const Table::Row& row : Table(data_file("glibc-behaviours.tsv"))) {
    const bool upstream = at_least(row["from"]) && (row["before"].empty() || !at_least(row["before"]));
    if (!row["mark"].empty() && upstream != contains(words(patched), row["behaviour"]))
      marks.emplace_back(row["mark"]);
  }
  return marks;
}

class CoreFile : public File {
 public:
  CoreFile(const Release& release, const CoreLibrary& library) : release_(release), library_(library) {}
  Bytes read() const override { fail("only its symbols are known"); }

 private:
  ObjectFacts read_facts() const override {
    const std::string loader(base_name(release_.architecture->loader_path(release_.libc)));
    const bool is_loader = library_.soname.empty();
    ObjectFacts facts = empty_library(*release_.architecture);
    facts.soname = is_loader ? loader : library_.soname;
    for (const std::string_view name : words(library_.needed)) {
      if (name != "libpthread.so.0" || !at_least("2.34")) facts.dependencies.push_back({std::string(name)});
    }
    if (!is_loader) facts.dependencies.push_back({loader});
    if (library_.tls_bytes != 0) facts.tls = {.memory_size = library_.tls_bytes, .alignment = 8};
    if (is_loader) facts.runtime.libc_version = release_.libc_version;
    if (release_.libc == Libc::kGlibc) {
      facts.has_symbol_versions = true;
      define_version(facts, facts.soname);
    }
    add_symbols(facts);
    if (library_.table == "libc" || library_.table == "libm") add_unlisted_versions(facts);
    if (library_.table == "ld") {
      facts.runtime.default_folders = default_library_folders(release_);
      facts.runtime.loader_marks = loader_marks(release_);
      facts.exports.add("_rtld_global", {.version = define_version(facts, "GLIBC_PRIVATE"),
                                         .hash = symbol_hash("_rtld_global")});
    }
    facts.exports.index();
    return facts;
  }

  bool at_least(std::string_view other) const { return compare_versions(release_.libc_version, other) >= 0; }

  // `from` is a release of the C library, or for the others the number of a later version.
  bool is_hidden(std::string_view version, std::string_view from) const {
    if (from.empty()) return false;
    if (library_.columns == kGlibcColumns || library_.soname.empty()) return at_least(from);
    return release_.reaches(fmt::format("{}_{}", split_version_name(version).first, from)).value_or(false);
  }

  bool has_version(std::string_view version) const {
    // libgcc_s keeps a few functions under one of glibc's names.
    return version.empty() || (library_.table == "libgcc_s" && version.starts_with("GLIBC_")) ||
           release_.reaches(version).value_or(false);
  }

  void add_symbols(ObjectFacts& facts) const {
    for (const Table::Row& row : symbol_table(release_, library_.table)) {
      const std::string_view version = row["version"];
      if (!has_version(version) || !at_least(row["from"]) ||
          (!row["before"].empty() && at_least(row["before"])))
        continue;
      Export symbol{.hidden_version = is_hidden(version, row["hidden_from"])};
      if (!version.empty()) symbol.version = define_version(facts, version);
      for (std::string_view name : words(row["symbols"], " ")) {
        symbol.kind = name.starts_with('+') ? Export::Kind::kTls : Export::Kind::kOrdinary;
        if (name.starts_with('+')) name.remove_prefix(1);
        symbol.hash = symbol_hash(name);
        facts.exports.add(name, symbol);
      }
    }
  }

  // The versions that are newer than any build that the tables were made from.
  void add_unlisted_versions(ObjectFacts& facts) const {
    for (uint64_t minor = parse_number(cut((*release_.row)["GLIBC"], ".").second).value_or(0);; --minor) {
      const std::string version = fmt::format("GLIBC_2.{}", minor);
      if (lists_symbols_of(release_, version)) break;
      define_version(facts, version);
    }
    for (const std::string_view version : words((*release_.row)["named_versions"])) {
      if (library_.table == "libc" && version.starts_with("GLIBC_")) define_version(facts, version);
    }
  }

  const Release& release_;
  const CoreLibrary& library_;
};

const Table& slim_symbols() {
  static const Table table(data_file("slim-symbols.tsv"));
  return table;
}

class SlimFile : public File {
 public:
  SlimFile(const Architecture& architecture, std::vector<const Table::Row*> rows)
      : architecture_(architecture), rows_(std::move(rows)) {}
  Bytes read() const override { fail("only its symbols are known"); }

 private:
  ObjectFacts read_facts() const override {
    ObjectFacts facts = empty_library(architecture_);
    facts.soname = (*rows_.front())["library"];
    for (const Table::Row* row : rows_) {
      const std::string_view version = (*row)["version"];
      if (version == "NEEDED") {
        for (const std::string_view name : words((*row)["symbols"]))
          facts.dependencies.push_back({std::string(name)});
        continue;
      }
      Export symbol{.hidden_version = version.starts_with('(')};
      if (!version.empty()) {
        facts.has_symbol_versions = true;
        define_version(facts, facts.soname);
        symbol.version = define_version(facts, trim(version, "()"));
      }
      for (const std::string_view name : words((*row)["symbols"])) {
        symbol.hash = symbol_hash(name);
        facts.exports.add(name, symbol);
      }
    }
    facts.exports.index();
    return facts;
  }

  const Architecture& architecture_;
  std::vector<const Table::Row*> rows_;
};

FilePointer shared_file(const Release& release, const CoreLibrary& library) {
  std::string key = fmt::format("{} {}", release.architecture->name, library.table);
  for (const std::string_view column : words(library.columns))
    key.append("\t").append((*release.row)[column]);
  static std::mutex lock;
  static StringMap<FilePointer> files;
  const std::scoped_lock guard(lock);
  FilePointer& file = files[key];
  if (!file) file = std::make_shared<CoreFile>(release, library);
  return file;
}

}  // namespace

std::map<std::string, FilePointer> core_libraries(const Release& release) {
  const std::string loader(base_name(release.architecture->loader_path(release.libc)));
  if (release.libc == Libc::kMusl) return {{loader, shared_file(release, kMusl)}};
  std::map<std::string, FilePointer> files;
  for (const CoreLibrary& library : kGlibcLibraries) {
    const bool came_later = library.table == "libmvec" &&
                            !*release.reaches(symbol_table(release, "libmvec").begin()[0]["version"]);
    if (came_later || (library.table == "libz" && (*release.row)["ZLIB"].empty())) continue;
    files[library.soname.empty() ? loader : std::string(library.soname)] = shared_file(release, library);
  }
  return files;
}

FilePointer slim_library(const Release& release, std::string_view soname) {
  std::vector<const Table::Row*> rows;
  for (const Table::Row& row : slim_symbols()) {
    if (row["library"] == soname && contains(words(row["releases"]), release.number())) rows.push_back(&row);
  }
  if (rows.empty() || release.architecture->name != "x86_64") return nullptr;
  return std::make_shared<SlimFile>(*release.architecture, std::move(rows));
}

ObjectFacts empty_library(const Architecture& architecture) {
  const Elf64_Ehdr header = {
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = htole16(ET_DYN),
      .e_machine = htole16(architecture.machine),
      .e_version = htole32(EV_CURRENT),
      .e_phentsize = htole16(sizeof(Elf64_Phdr))};
  constexpr uint64_t kLargestPage = 65536;
  const Segment all = {.file_size = kLargestPage, .memory_size = kLargestPage, .alignment = kLargestPage};
  return {.format = FileFormat::kElf,
          .size = kLargestPage,
          .head = std::string(reinterpret_cast<const char*>(&header), sizeof header),
          .architecture = &architecture,
          .machine = architecture.machine,
          .loads = {all},
          .dynamic = all,
          .executable_stack = false,
          .is_shared = true};
}

FilePointer library_that_needs(const Release& release, const Strings& sonames, const std::string& module) {
  ObjectFacts facts = empty_library(*release.architecture);
  for (const std::string& soname : sonames) facts.dependencies.push_back({soname});
  if (!module.empty()) {
    const std::string init = "PyInit_" + module;
    facts.exports.add(init, {.hash = symbol_hash(init)});
    facts.python_modules = {module};
  }
  facts.exports.index();
  return file_of_facts(std::move(facts));
}

Strings default_library_folders(const Release& release) {
  const std::string& triplet = release.architecture->triplet;
  if ((*release.family)["layout"] == "lib64") return {"/lib64", "/usr/lib64"};
  if ((*release.family)["layout"] == "musl") return {"/lib", "/usr/local/lib", "/usr/lib"};
  return {"/lib/" + triplet, "/usr/lib/" + triplet, "/lib", "/usr/lib"};
}

bool lists_symbols_of(const Release& release, std::string_view version) {
  if (version == "GLIBC_PRIVATE") return false;
  const auto [family, number] = split_version_name(version);
  if (family != "GLIBC" && family != "GLIBCXX" && family != "CXXABI") return true;
  return std::ranges::any_of(symbol_table(release, family == "GLIBC" ? "libc" : "libstdc++"),
                             [&, wanted = std::pair(family, number)](const Table::Row& row) {
                               const auto [listed, level] = split_version_name(row["version"]);
                               return listed == wanted.first && compare_versions(level, wanted.second) >= 0;
                             });
}

}  // namespace hostfit
