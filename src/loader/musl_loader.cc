#include "loader/musl_loader.h"

#include <elf.h>
#include <fmt/format.h>

#include <cerrno>

#include "base/path.h"
#include "loader/header_view.h"

namespace hostfit {
namespace {

bool names_musl_itself(std::string_view name) {
  constexpr std::array kPrefixes = {"libc.",  "libpthread.", "librt.",  "libm.",
                                    "libdl.", "libutil.",    "libxnet."};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

// From 1.2.4 the large-file names are not exported: the loader maps them to the plain functions.
std::string plain_name_of_64(std::string_view name) {
  static const auto kFunctions = words(
      "aio_cancel aio_error aio_fsync aio_read aio_return aio_suspend aio_write alphasort creat fallocate "
      "fgetpos fopen freopen fseeko fsetpos fstat fstatat fstatfs fstatvfs ftello ftruncate ftw getdents "
      "getrlimit glob globfree lio_listio lockf lseek lstat mkostemp mkostemps mkstemp mkstemps mmap nftw "
      "open openat posix_fadvise posix_fallocate pread preadv prlimit pwrite pwritev readdir scandir "
      "sendfile setrlimit stat statfs statvfs tmpfile truncate versionsort __fxstat __fxstatat __lxstat "
      "__xstat");
  if (name == "readdir64_r") return "readdir_r";
  if (!name.ends_with("64")) return "";
  name.remove_suffix(2);
  return std::string(contains(kFunctions, name) ? name : "");
}

// musl's own wording, which is not this machine's.
const char* musl_error_text(int error) {
  switch (error) {
    case ELOOP: return "Symbolic link loop";
    case ENOTDIR: return "Not a directory";
    case EACCES: return "Permission denied";
    case ENAMETOOLONG: return "Filename too long";
    default: return "No such file or directory";
  }
}

}  // namespace

std::string MuslLoader::loading_line(const Request& request, std::string_view reason) const {
  return fmt::format("Error loading shared library {}: {}{}", request.name, reason,
                     request.direct ? "" : " (needed by " + objects_[request.requester].file.path + ")");
}

std::optional<Loader::Handle> MuslLoader::map(Request& request) {
  // The caller of dlopen plays no part in the search.
  if (request.direct) request.requester = kProgram;
  if (names_musl_itself(request.name) || request.name == config_->path) {
    request.rule = {SearchRule::Kind::kPartOfMusl};
    return kLoaderItself;
  }
  if (has_text(request.name, "/")) {
    request.rule = {SearchRule::Kind::kOwnPath};
    return map_file(request, request.name);
  }
  for (Handle handle = 0; handle < objects_.size(); ++handle) {
    if (!contains(objects_[handle].names, request.name)) continue;
    request.rule = {SearchRule::Kind::kAlreadyLoaded};
    return handle;
  }
  if (const auto path = search(request)) return map_file(request, *path);
  // The error is whatever the last attempt left.
  const int error = request.searched.empty() ? ENOENT : resolve(request.searched.back().path).error;
  request.fault = not_found(request, loading_line(request, musl_error_text(error)));
  return std::nullopt;
}

// RUNPATH, or else RPATH, with $ORIGIN expanded. Any other $ voids all of it.
std::string MuslLoader::own_search_path(Handle handle) const {
  const Loaded& object = objects_[handle];
  const std::string tag = object.facts().runpath.value_or(object.facts().rpath.value_or(""));
  const std::string plain = replace_all(tag, "${ORIGIN}", "$ORIGIN");
  if (has_text(replace_all(plain, "$ORIGIN", ""), "$")) return "";
  const std::string_view folder = parent_path(object.file.path);
  return replace_all(plain, "$ORIGIN", handle == kProgram ? object.origin : folder.empty() ? "." : folder);
}

std::optional<std::string> MuslLoader::search(Request& request) const {
  std::vector<std::pair<std::string, SearchRule>> lists = {
      {variable("LD_LIBRARY_PATH"), {SearchRule::Kind::kLibraryPath}}};
  Handles owners;
  for (std::optional<Handle> owner = request.requester; owner; owner = objects_[*owner].brought_by)
    owners.push_back(*owner);
  // A preload has no ancestor, not even the program.
  if (starting_ && request.direct) owners.clear();
  if (!starting_) add_once(owners, kProgram);
  for (const Handle owner : owners) {
    const auto tag = objects_[owner].facts().runpath ? SearchRule::Kind::kRunpath : SearchRule::Kind::kRpath;
    lists.emplace_back(own_search_path(owner),
                       SearchRule{tag, std::string(base_name(objects_[owner].file.path))});
  }
  lists.emplace_back(join(config_->default_folders, ":"), SearchRule{SearchRule::Kind::kDefaultFolders});

  constexpr size_t kLongestPath = 511;
  for (const auto& [list, rule] : lists) {
    for (const std::string_view folder : words(list, ":\n")) {
      std::string path = fmt::format("{}/{}", folder, request.name);
      if (path.size() > kLongestPath) continue;
      const Resolved found = resolve(path);
      const bool opens = !found.is_unseen() && (found.error == 0 || found.error == ELOOP);
      request.searched.push_back({path, rule,
                                  opens               ? SearchOutcome::kFound
                                  : found.is_unseen() ? SearchOutcome::kUnseen
                                                      : SearchOutcome::kAbsent});
      if (!opens) continue;
      request.rule = rule;
      return path;
    }
  }
  return std::nullopt;
}

std::optional<Loader::Handle> MuslLoader::map_file(Request& request, const std::string& path) {
  const Resolved found = resolve(path);
  if (found.error != 0 || found.is_unseen()) {
    if (request.searched.empty())
      request.searched.push_back(
          {path, request.rule, found.is_unseen() ? SearchOutcome::kUnseen : SearchOutcome::kAbsent});
    request.fault = not_found(request, loading_line(request, musl_error_text(found.error)));
    return std::nullopt;
  }
  const auto refuse = [&](const char* reason, const FactsPointer& facts) {
    const bool foreign = facts && facts->architecture && facts->architecture != config_->architecture;
    request.fault = {.kind = foreign ? Fault::Kind::kWrongArchitecture : Fault::Kind::kLibraryInvalid,
                     .line = loading_line(request, reason),
                     .name = request.name,
                     .provider = {path, facts},
                     .detail = reason,
                     .searched = request.searched};
    return std::nullopt;
  };
  if (found.is_folder()) return refuse("Is a directory", nullptr);
  const FactsPointer facts = facts_of(request, path, found);
  if (!facts) return std::nullopt;

  std::optional<Handle> handle = same_file(found);
  if (!handle) {
    const HeaderView header(*facts, *config_->architecture);
    if (!header.complete() || !facts->is_elf() || !header.has_own_program_header_size() ||
        (header.type() != ET_DYN && header.type() != ET_EXEC) || facts->program_headers_cut ||
        !facts->dynamic) {
      return refuse("Exec format error", facts);
    }
    if (!fits_address_space(*facts, *config_->architecture)) return refuse("Out of memory", facts);
    if (address_is_taken(*facts)) return refuse("Resource busy", facts);
    if (!allows_execution(config_->may_execute, found.path)) {
      refuse("Operation not permitted", facts);
      request.fault->kind = Fault::Kind::kNoexecMount;
      return std::nullopt;
    }
    request.fault = damage_fault({path, facts});
    if (request.fault) return std::nullopt;
    // Another C library would wreck the process, so musl stands in for it.
    if (facts->exports.has("__libc_start_main") && facts->exports.has("stdin")) return kLoaderItself;
    handle = add_object(request, path, found, facts);
    objects_[*handle].names.clear();
  }
  // An object answers to one bare name: the first by which a search found it.
  if (!has_text(request.name, "/") && objects_[*handle].names.empty())
    objects_[*handle].names = {request.name};
  return handle;
}

// musl maps even a fixed-address executable as a library, if its place is free.
bool MuslLoader::address_is_taken(const ObjectFacts& facts) const {
  const auto is_fixed = [](const ObjectFacts& file) {
    return file.is_fixed_executable && !file.loads.empty();
  };
  const auto starts_before_end = [](const ObjectFacts& file, const ObjectFacts& other) {
    return file.loads.front().address < other.loads.back().address + other.loads.back().memory_size;
  };
  return is_fixed(facts) && std::ranges::any_of(objects_, [&](const Loaded& object) {
           return is_fixed(object.facts()) && starts_before_end(facts, object.facts()) &&
                  starts_before_end(object.facts(), facts);
         });
}

// musl says nothing when a preload is missing.
void MuslLoader::report_missing_preload(const Request& request) {
  report(kProgram, {.kind = Fault::Kind::kPreloadIgnored,
                    .effect = Fault::Effect::kRisk,
                    .name = request.name,
                    .searched = request.searched});
}

void MuslLoader::link(const Handles& graph) {
  Handles order = graph;
  std::ranges::sort(order);
  if (starting_) {
    std::rotate(order.begin(), order.begin() + 1, order.end());
    for (Loaded& object : objects_) object.has_static_tls = true;
  }
  for (const Handle handle : order) {
    if (objects_[handle].relocated) continue;
    const FactsPointer facts = objects_[handle].file.facts;

    for (const bool in_plt : {true, false}) {
      for (const Reference& reference : facts->references) {
        if (reference.in_plt == in_plt) relocate(handle, reference);
      }
    }
  }
}

void MuslLoader::relocate(Handle handle, const Reference& reference) {
  const LoadedFile& file = objects_[handle].file;
  const RelocationKind kind = config_->architecture->relocation_kind(reference.type);
  const auto fault = [&](Fault::Kind fault_kind, const std::string& text) {
    const bool foreign = file.facts->architecture != config_->architecture;
    return Fault{.kind = foreign ? Fault::Kind::kWrongArchitecture : fault_kind,
                 .line = fmt::format("Error relocating {}: {}", file.path, text),
                 .provider = foreign ? file : LoadedFile(),
                 .symbols = {reference.name}};
  };

  const auto definition = reference.local ? Definition{handle, nullptr} : bind(reference, kind);
  if (definition && !reference.local && objects_[definition->owner].facts().lacks_hash_table) {
    return report(definition->owner, {.kind = Fault::Kind::kLibraryInvalid,
                                      .effect = Fault::Effect::kDeath,
                                      .line = "Segmentation fault",
                                      .provider = objects_[definition->owner].file,
                                      .symbols = {reference.name},
                                      .detail = "it has no symbol hash table"});
  }
  if (!definition && (!reference.weak || reference.defined_here)) {
    if (graph_is_incomplete()) return;
    Fault missing = fault(Fault::Kind::kSymbolMissing, reference.name + ": symbol not found");
    if (binds_lazily(objects_[handle]) &&
        (kind == RelocationKind::kJumpSlot || kind == RelocationKind::kPlain)) {
      missing.kind = Fault::Kind::kLazySymbol;
      missing.effect = Fault::Effect::kRisk;
    }
    return report(handle, std::move(missing));
  }
  if (kind == RelocationKind::kUnknown || kind == RelocationKind::kGlibcOnly ||
      kind == RelocationKind::kIndirect) {
    Fault unsupported = fault(Fault::Kind::kRelocationUnsupported,
                              fmt::format("unsupported relocation type {}", reference.type));
    unsupported.detail =
        kind == RelocationKind::kIndirect ? "IRELATIVE (an IFUNC)" : std::to_string(reference.type);
    return report(handle, std::move(unsupported));
  }
  if (kind == RelocationKind::kStaticTls && definition && !objects_[definition->owner].has_static_tls) {
    const LoadedFile& owner = objects_[definition->owner].file;
    // A file without PT_TLS has module number 0, which passes for a static one.
    if (definition->owner == handle && !owner.facts->tls) return;
    Fault no_room = fault(Fault::Kind::kStaticTls,
                          fmt::format("{}: initial-exec TLS resolves to dynamic definition in {}",
                                      reference.name.empty() ? "*" : reference.name, owner.path));
    no_room.provider = owner;
    no_room.detail = "uses initial-exec TLS, for which musl keeps no room after start-up";
    report(handle, std::move(no_room));
  }
}

std::optional<Loader::Definition> MuslLoader::bind(const Reference& reference, RelocationKind kind) const {
  const bool stubs_count = kind == RelocationKind::kPlain;
  const auto usable = [&](const Export& symbol) {
    return !symbol.hidden_version && symbol.kind != Export::Kind::kIndirect &&
           symbol.kind != Export::Kind::kAbsoluteZero &&
           (stubs_count || symbol.kind != Export::Kind::kPltStub);
  };
  for (const Handle candidate : scope_) {
    if (kind == RelocationKind::kCopy && candidate == kProgram) continue;
    // The lookup gets no further: musl reads the table without asking whether there is one.
    if (objects_[candidate].facts().lacks_hash_table) return Definition{candidate, nullptr};
    if (const Export* match =
            objects_[candidate].facts().exports.find(reference.name, reference.hash, usable)) {
      return Definition{candidate, match};
    }
  }
  const std::string plain = config_->at_least("1.2.4") ? plain_name_of_64(reference.name) : "";
  const Export* match = objects_[kLoaderItself].facts().exports.find(plain, symbol_hash(plain), usable);
  return match ? std::optional(Definition{kLoaderItself, match}) : std::nullopt;
}

}  // namespace hostfit
