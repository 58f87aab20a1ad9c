// How glibc finds a library: loaded objects, RPATH, LD_LIBRARY_PATH, RUNPATH, ld.so.cache, default folders.
#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <numeric>

#include "base/path.h"
#include "loader/glibc_candidate.h"
#include "loader/glibc_loader.h"
#include "loader/relocation_order.h"

namespace hostfit {
namespace {

// The length of `name` or `{name}` at the start of `text`, or 0.
size_t token_length(std::string_view text, std::string_view name) {
  if (text.starts_with('{')) return text.substr(1).starts_with(std::string(name) + "}") ? name.size() + 2 : 0;
  if (!text.starts_with(name)) return 0;
  const char next = text.size() > name.size() ? text[name.size()] : '/';
  return std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '_' ? 0 : name.size();
}

// At start-up the loader has no C library to ask, and of the errors met here it can name only ENOENT.
std::string errno_text(int error, bool starting) {
  return starting && error != ENOENT ? fmt::format("Error {}", error) : std::strerror(error);
}

// ldconfig derives an entry's hwcap bits from the names of the subfolders that hold the file.
bool supports_legacy_entry(const LoaderConfig& config, const CacheEntry& entry) {
  return config.behaviours.legacy_hwcaps_in_cache &&
         contains(config.subfolders, base_name(parent_path(entry.path)));
}

}  // namespace

std::string GlibcLoader::error_line(std::string_view object, std::string_view text,
                                    std::string_view occasion) const {
  if (!starting_) return fmt::format("{}: {}", object, text);
  return fmt::format("{}: {}: {}: {}", objects_[kProgram].file.path, occasion, object, text);
}

std::optional<Loader::Handle> GlibcLoader::loaded_as(std::string_view name, bool by_soname) const {
  // Most names are new, and finding that out must not cost more as the process grows.
  if (!known_names_.contains(StringHash()(name))) return std::nullopt;
  Handles order(objects_.size());
  std::iota(order.begin(), order.end(), 0);
  for (Handle filter = 0; filter < objects_.size(); ++filter) {
    for (const Handle filtee : objects_[filter].filtees) move_ahead(order, filtee, filter);
  }
  for (const Handle handle : order) {
    const Loaded& object = objects_[handle];
    if ((handle != kProgram && object.file.path == name) || contains(object.names, name) ||
        (by_soname && object.facts().soname == name)) {
      return handle;
    }
  }
  return std::nullopt;
}

std::string GlibcLoader::expand_tokens(std::string_view text, Handle owner) const {
  const std::array<std::pair<std::string_view, std::string_view>, 3> tokens = {
      {{"ORIGIN", objects_[owner].origin}, {"LIB", config_->lib_token}, {"PLATFORM", config_->platform}}};
  std::string expanded;
  for (size_t dollar = 0; (dollar = text.find('$')) != std::string_view::npos;) {
    expanded += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    const auto token =
        std::ranges::find_if(tokens, [&](const auto& each) { return token_length(text, each.first) != 0; });
    expanded += token == tokens.end() ? "$" : token->second;
    if (token != tokens.end()) text.remove_prefix(token_length(text, token->first));
  }
  return expanded.append(text);
}

std::optional<Loader::Handle> GlibcLoader::map(Request& request) {
  if (!request.direct) request.name = expand_tokens(request.name, request.requester);
  Search search{.request = request, .found = loaded_as(request.name, true)};
  if (search.found) {
    request.rule = {SearchRule::Kind::kAlreadyLoaded};
  } else if (has_text(request.name, "/")) {
    try_path(search, expand_tokens(request.name, request.requester), {SearchRule::Kind::kOwnPath});
  } else {
    search_bare_name(search);
  }
  if (!search.over()) fail_search(search);
  if (search.found) {
    add_once(objects_[*search.found].names, request.name);
    known_names_.insert(StringHash()(request.name));
  }
  return search.found;
}

void GlibcLoader::search_bare_name(Search& search) {
  const Handle requester = search.request.requester;
  const FactsPointer facts = objects_[requester].file.facts;
  const auto search_tag = [&](Handle owner, SearchRule::Kind tag, const std::optional<std::string>& list) {
    if (!list || search.over()) return;
    search_list(search, *list, ":", owner, {tag, std::string(base_name(objects_[owner].file.path))});
  };

  if (!facts->runpath) {
    Handles owners;
    for (std::optional<Handle> owner = requester; owner; owner = objects_[*owner].brought_by)
      owners.push_back(*owner);
    add_once(owners, kProgram);
    for (const Handle owner : owners) {
      if (!objects_[owner].facts().runpath)
        search_tag(owner, SearchRule::Kind::kRpath, objects_[owner].facts().rpath);
    }
  }
  search_list(search, variable("LD_LIBRARY_PATH"), ":;", kProgram, {SearchRule::Kind::kLibraryPath});
  search_tag(requester, SearchRule::Kind::kRunpath, facts->runpath);
  search_cache(search);
  if (!facts->no_default_folders)
    search_folders(search, config_->default_folders, {SearchRule::Kind::kDefaultFolders});
}

void GlibcLoader::search_list(Search& search, std::string_view list, std::string_view separators,
                              Handle owner, const SearchRule& rule) {
  if (list.empty() || search.over()) return;
  Strings folders;
  for (const std::string_view element : split(list, separators)) {
    std::string folder = expand_tokens(element, owner);
    while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
    add_once(folders, folder);
  }
  search_folders(search, folders, rule);
}

void GlibcLoader::search_folders(Search& search, const Strings& folders, const SearchRule& rule) {
  for (const std::string& folder : folders) {
    for (const std::string& subfolder : config_->subfolders) {
      if (search.over()) return;
      const std::string place = join_path(folder, subfolder);
      // Listing every absent subfolder would bury the places that matter.
      if (subfolder.empty() ||
          resolve(join_path(place, search.request.name)).entry.kind > Entry::Kind::kAbsent) {
        try_path(search, join_path(place, search.request.name), rule);
      }
    }
    // Any error but absence drops the rest of the list, if the folder exists. A relative one is assumed to.
    const bool absent = search.error == ENOENT || search.error == EACCES ||
                        (search.error == ENOTDIR && config_->at_least("2.39"));
    if (!absent && (!folder.starts_with('/') || resolve(folder).is_folder())) return;
  }
}

void GlibcLoader::search_cache(Search& search) {
  if (search.over()) return;
  // Lower is better: the best glibc-hwcaps entry, else the first plain one.
  const auto rank = [&](const CacheEntry& entry) {
    return std::ranges::find(config_->hwcaps, entry.hwcaps_folder) - config_->hwcaps.begin();
  };
  const CacheEntry* best = nullptr;
  const auto [first, last] = config_->cache.equal_range(search.request.name);
  for (auto item = first; item != last; ++item) {
    const CacheEntry& entry = item->second;
    const bool usable = contains(config_->architecture->cache_flags, entry.flags) &&
                        (entry.hwcaps_folder.empty() || contains(config_->hwcaps, entry.hwcaps_folder)) &&
                        (!entry.legacy_hwcap || supports_legacy_entry(*config_, entry));
    if (usable && (!best || rank(entry) < rank(*best))) best = &entry;
  }
  const auto holds_best = [&](const std::string& folder) { return is_within(best->path, folder); };
  if (!best || (objects_[search.request.requester].facts().no_default_folders &&
                std::ranges::any_of(config_->default_folders, holds_best))) {
    search.request.searched.push_back(
        {"/etc/ld.so.cache", {SearchRule::Kind::kCache}, SearchOutcome::kAbsent});
    return;
  }
  try_path(search, best->path, {SearchRule::Kind::kCache});
}

void GlibcLoader::try_path(Search& search, const std::string& path, const SearchRule& rule) {
  Request& request = search.request;
  const auto note = [&](SearchOutcome outcome) { request.searched.push_back({path, rule, outcome}); };
  const auto refuse = [&](std::string_view text, FactsPointer facts) {
    note(SearchOutcome::kRefused);
    request.fault = {.kind = Fault::Kind::kLibraryInvalid,
                     .line = error_line(path, text),
                     .name = request.name,
                     .provider = {path, std::move(facts)},
                     .detail = std::string(text),
                     .searched = request.searched};
  };

  const Resolved found = resolve(path);
  search.error = found.error == 0 ? ENOENT : found.error;
  if (found.error != 0 || found.is_unseen()) {
    return note(found.is_unseen()      ? SearchOutcome::kUnseen
                : found.error == ELOOP ? SearchOutcome::kLinkLoop
                                       : SearchOutcome::kAbsent);
  }
  if (found.is_folder()) return refuse("cannot read file data: " + errno_text(EISDIR, starting_), nullptr);
  const FactsPointer facts = facts_of(request, path, found);
  if (!facts) return;

  const HeaderVerdict verdict = judge_glibc_header(*facts, *config_);
  if (!verdict.refusal.empty()) return refuse(verdict.refusal, facts);
  if (verdict.skip) {
    search.saw_other_class |= verdict.skip == SearchOutcome::kOtherClass;
    if (facts->architecture != config_->architecture && !search.foreign) search.foreign = {path, facts};
    return note(*verdict.skip);
  }
  note(SearchOutcome::kFound);
  request.rule = rule;
  search.found = same_file(found);
  if (!search.found) map_candidate(search, {path, facts}, found);
}

void GlibcLoader::map_candidate(Search& search, const LoadedFile& file, const Resolved& found) {
  Request& request = search.request;
  const ObjectFacts& facts = *file.facts;
  std::optional<Refusal> refusal = judge_glibc_segments(facts, *config_);
  if (!refusal) request.fault = damage_fault(file);
  if (request.fault) return;
  if (!refusal && !allows_execution(config_->may_execute, found.path)) {
    refusal = {Fault::Kind::kNoexecMount,
               fmt::format("failed to map segment from shared object{}",
                           config_->at_least("2.20") ? "" : ": Operation not permitted")};
  }
  if (!refusal && !starting_ && facts.no_open)
    refusal = {Fault::Kind::kLibraryInvalid, "shared object cannot be dlopen()ed"};
  if (!refusal && wants_executable_stack(facts, *config_->architecture) && !grants_executable_stack()) {
    refusal = {Fault::Kind::kExecutableStack,
               "cannot enable executable stack as shared object requires: Invalid argument"};
  }
  if (!refusal || refusal->kind != Fault::Kind::kLibraryInvalid)
    search.found = add_object(request, file.path, found, file.facts);
  if (!refusal) return;

  Fault fault{.kind = refusal->kind,
              .line = error_line(request.name, refusal->text),
              .name = request.name,
              .provider = file,
              .detail = refusal->text};
  // A file whose only fault is its alignment or stack flag stays in the graph, so that later faults show.
  if (search.found) return report(*search.found, std::move(fault));
  request.fault = std::move(fault);
}

bool GlibcLoader::grants_executable_stack() const {
  if (!config_->behaviours.refuses_executable_stack) return true;
  // 0 is never, 1 only at start-up, and 2 always.
  const uint64_t allowed = glibc_tunable(*config_, "glibc.rtld.execstack").value_or(1);
  if (starting_ || allowed != 1) return allowed != 0;
  return std::ranges::any_of(objects_, [&](const Loaded& object) {
    return object.relocated && wants_executable_stack(object.facts(), *config_->architecture);
  });
}

void GlibcLoader::fail_search(Search& search) const {
  std::string text = "cannot open shared object file";
  if (search.error != 0) text += ": " + errno_text(search.error, starting_);
  if (search.saw_other_class)
    text = fmt::format("wrong ELF class: ELFCLASS{}", config_->architecture->is_64_bit ? 32 : 64);
  Fault fault = not_found(search.request, error_line(search.request.name, text));
  if (search.foreign && fault.effect == Fault::Effect::kError) {
    fault.kind = Fault::Kind::kWrongArchitecture;
    fault.provider = *search.foreign;
    fault.is_called_absent = search.error == ENOENT && !search.saw_other_class;
  }
  search.request.fault = std::move(fault);
}

void GlibcLoader::report_missing_preload(const Request& request) {
  const std::string reason =
      request.fault->detail.empty() ? "cannot open shared object file" : request.fault->detail;
  const char* source = contains(config_->system_preloads, request.name) ? "/etc/ld.so.preload" : "LD_PRELOAD";
  report(kProgram,
         {.kind = Fault::Kind::kPreloadIgnored,
          .effect = Fault::Effect::kRisk,
          .line = fmt::format("ERROR: ld.so: object '{}' from {} cannot be preloaded{}: ignored.",
                              request.name, source, config_->at_least("2.18") ? " (" + reason + ")" : ""),
          .name = request.name,
          .searched = request.searched});
}

}  // namespace hostfit
