#include "inspect/inspection.h"

#include <map>
#include <ranges>
#include <set>

#include "artifact/hosted/hosting.h"
#include "base/path.h"
#include "elf/object_reader.h"
#include "elf/string_abi.h"
#include "inspect/provided.h"

namespace hostfit {
namespace {

InspectedFile describe_file(const NativeFile& file, std::string path) {
  const ObjectFacts& facts = *file.facts;
  InspectedFile described{
      .path = std::move(path),
      .kind = file.kind == NativeFile::Kind::kExtension ? "extension"
              : file.kind == NativeFile::Kind::kProgram ? "program"
                                                        : "library",
      .architecture = facts.is_elf() ? facts.architecture_name() : "",
      .soname = facts.soname,
      .rpath = facts.rpath.value_or(""),
      .runpath = facts.runpath.value_or(""),
      .string_abi = string_abi_of(facts),
      .compilers = facts.compilers,
      .problem = facts.is_elf() ? facts.own_damage() : "this is " + std::string(describe(facts.format))};
  for (const Dependency& dependency : facts.dependencies) described.needed.push_back(dependency.name);
  if (file.kind == NativeFile::Kind::kExtension)
    described.python_abi = parse_extension_name(base_name(file.path)).value().abi();
  if (!described.problem.empty()) described.kind = "unreadable";
  return described;
}

// The families that decide where a file runs come first.
int family_rank(std::string_view family) {
  constexpr std::array<std::string_view, 4> kLeading = {"GLIBC", "GLIBCXX", "CXXABI", "GCC"};
  return static_cast<int>(std::ranges::find(kLeading, family) - kLeading.begin());
}

class Inspector {
 public:
  explicit Inspector(const Input& input) : inspection_{.subject = input.label(), .input = input.given} {
    for (const WheelTag& tag : input.tags()) inspection_.tags.push_back(tag.text());
    inspection_.provides = provided_by(input);
    for (const NativeFile& file : input.native_files()) {
      if (!is_build_for_other_system(file)) files_.emplace_back(input.name_of(file), &file);
    }
    for (const auto& [path, file] : files_) {
      bundled_.emplace(base_name(path), path);
      if (!file->facts->soname.empty()) bundled_.emplace(file->facts->soname, path);
    }
  }

  Inspection run() {
    for (const auto& [path, file] : files_) {
      add_file(describe_file(*file, path), *file->facts);
      add_versions(path, *file->facts);
    }
    for (auto& [name, library] : libraries_) {
      (library.path.empty() ? inspection_.outside_libraries : inspection_.bundled_libraries)
          .push_back(std::move(library));
    }
    for (auto& [name, versions] : families_) {
      VersionFamily family{name};
      for (Tally& tally : versions | std::views::values | std::views::reverse) {
        VersionNeed& need = family.versions.emplace_back(std::move(tally.need));
        for (const std::string& symbol : tally.symbols) need.symbols.push_back({symbol, demangle(symbol)});
      }
      inspection_.version_families.push_back(std::move(family));
    }
    std::ranges::stable_sort(inspection_.version_families, {},
                             [](const VersionFamily& family) { return family_rank(family.name); });
    return std::move(inspection_);
  }

 private:
  struct Tally {
    VersionNeed need;
    std::set<std::string> symbols;
  };

  void add_file(InspectedFile file, const ObjectFacts& facts) {
    const auto note = [](Strings& values, std::string_view value) {
      if (!value.empty()) add_once(values, value);
    };
    note(inspection_.architectures, file.architecture);
    note(inspection_.libcs, facts.libc() ? name_of(*facts.libc()) : "");
    note(inspection_.python_abis, file.python_abi);
    note(inspection_.string_abis, file.string_abi);
    for (const std::string& compiler : file.compilers) note(inspection_.compilers, compiler);
    for (const std::string& name : file.needed) {
      const auto copy = bundled_.find(base_name(name));
      LibraryNeed& library =
          libraries_.try_emplace(name, LibraryNeed{name, copy == bundled_.end() ? "" : copy->second})
              .first->second;
      library.needed_by.push_back(file.path);
    }
    inspection_.files.push_back(std::move(file));
  }

  void add_versions(const std::string& path, const ObjectFacts& facts) {
    std::map<uint16_t, Tally*> by_index;
    for (const SymbolVersion& need : facts.version_needs) {
      if (bundled_.contains(base_name(need.file))) continue;
      Tally& tally = families_[std::string(split_version_name(need.name).first)][need.name];
      tally.need.name = need.name;
      add_once(tally.need.libraries, need.file);
      if (tally.need.files.empty() || tally.need.files.back() != path) tally.need.files.push_back(path);
      by_index[need.index] = &tally;
    }
    for (const Reference& reference : facts.references) {
      if (const auto found = by_index.find(reference.version); found != by_index.end())
        found->second->symbols.insert(reference.name);
    }
  }

  Inspection inspection_;
  std::vector<std::pair<std::string, const NativeFile*>> files_;
  StringMap<std::string> bundled_;
  std::map<std::string, LibraryNeed> libraries_;
  std::map<std::string, std::map<std::string, Tally, VersionLess>> families_;
};

}  // namespace

Inspection inspect_input(const Input& input) { return Inspector(input).run(); }

}  // namespace hostfit
