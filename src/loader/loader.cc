#include "loader/loader.h"

#include <set>

#include "base/error.h"
#include "base/path.h"
#include "loader/glibc_loader.h"
#include "loader/musl_loader.h"
#include "loader/relocation_order.h"

namespace hostfit {

namespace {

// The kernel refuses a mapping that exceeds the machine's memory and swap.
std::optional<Fault> doubt_about_memory(const LoadedFile& file) {
  constexpr uint64_t kUsualGibibytes = 8;
  for (const Segment& load : file.facts->loads) {
    const uint64_t zeroed = (load.memory_size - std::min(load.file_size, load.memory_size)) >> 30;
    if (zeroed < kUsualGibibytes) continue;
    return Fault{
        .kind = Fault::Kind::kLibraryInvalid,
        .effect = Fault::Effect::kUnknown,
        .provider = file,
        .detail = fmt::format("a machine may not have the {} GiB of memory that it asks for", zeroed)};
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Loader> Loader::create(const LoaderConfig& config, const FileSystem& files,
                                       BindingMemo* memo) {
  if (config.libc == Libc::kMusl) return std::make_unique<MuslLoader>(config, files);
  return std::make_unique<GlibcLoader>(config, files, memo);
}

LoadResult Loader::start(const LoadedFile& program) {
  starting_ = true;
  mode_ = {.global = true, .lazy = config_->libc == Libc::kGlibc};
  // The kernel resolves links to the program, so its $ORIGIN is where it really lies.
  const Resolved real = files_->resolve(absolute(program.path));
  objects_.push_back(
      {.file = program, .origin = std::string(parent_path(real.is_file() ? real.path : program.path))});

  known_names_.insert(StringHash()(program.facts->soname));
  const Resolved loader = files_->resolve(config_->path);
  if (!loader.is_file()) fail("the target's loader {} is missing", config_->path);
  add_object({.name = config_->path, .direct = true}, config_->path, loader, loader.entry.file->object());
  objects_[kLoaderItself].relocated = true;

  if (auto fault = damage_fault(program)) {
    report(kProgram, std::move(*fault));
  } else {
    load_preloads();
    Handles roots = {kProgram};
    for (const Handle preload : preloads_) add_once(roots, preload);
    link_graph(map_graph(std::move(roots)));
  }
  starting_ = false;
  return finish(0);
}

void Loader::load_preloads() {
  Strings names;
  const std::string listed = variable("LD_PRELOAD");
  for (const std::string_view name : words(listed, " :")) names.emplace_back(name);
  names.insert(names.end(), config_->system_preloads.begin(), config_->system_preloads.end());
  for (std::string& name : names) {
    Request request{.name = std::move(name), .direct = true};
    if (const auto handle = map(request)) {
      preloads_.push_back(*handle);
      result_.resolutions.push_back({objects_[kProgram].file.path,
                                     request.name,
                                     objects_[*handle].file.path,
                                     {SearchRule::Kind::kPreload}});
    } else if (request.fault->effect == Fault::Effect::kError) {
      report_missing_preload(request);
    } else {
      report(kProgram, std::move(*request.fault));
    }
  }
}

LoadResult Loader::open(const std::string& name, DlopenMode mode, size_t caller) {
  mode_ = mode;
  mapped_before_failure_.reset();
  const size_t first_added = objects_.size();
  const Handles global_before = global_scope_;
  Request request{.name = name, .requester = caller, .direct = true};
  const auto handle = map(request);
  result_.resolutions.push_back({"", name, handle ? objects_[*handle].file.path : "", request.rule});

  if (!handle) {
    result_.faults.push_back(std::move(*request.fault));
  } else if (mode.no_load && *handle >= first_added) {
    result_.faults.push_back({.line = name + ": not loaded, and RTLD_NOLOAD was given", .name = name});
  } else {
    result_.handle = *handle;
    report_unseen_places(request);
    link_graph(map_graph({*handle}));
    if (config_->behaviours.keeps_half_loaded) note_half_loaded(first_added);
  }

  LoadResult result = finish(first_added);
  if (result.failure() && !mode.keep_on_failure) {
    objects_.resize(first_added);
    global_scope_ = global_before;
  }
  return result;
}

// An old glibc does not unload a NODELETE library when dlopen fails before relocation. A later dlopen
// relocates only the file that it was given and what it maps itself, and runs that library's constructors all
// the same.
void Loader::note_half_loaded(size_t first_added) {
  if (const Fault* failure = result_.failure()) {
    if (!mode_.is_guarded || mode_.keep_on_failure ||
        (!mapped_before_failure_ && failure->kind != Fault::Kind::kVersionMissing))
      return;
    for (Handle handle = first_added; handle < mapped_before_failure_.value_or(objects_.size()); ++handle) {
      if (objects_[handle].facts().no_delete) add_once(half_loaded_, objects_[handle].file.facts);
    }
    return;
  }
  for (Handle handle = first_added; handle < objects_.size(); ++handle) {
    const LoadedFile& file = objects_[handle].file;
    if (handle == result_.handle) std::erase(half_loaded_, file.facts);
    if (!contains(half_loaded_, file.facts)) continue;
    return report(result_.handle, {.kind = Fault::Kind::kHalfLoaded,
                                   .effect = Fault::Effect::kDeath,
                                   .line = "Segmentation fault",
                                   .name = file.facts->soname,
                                   .provider = file});
  }
}

void Loader::expand(Handle handle) {
  objects_[handle].expanded = true;
  const FactsPointer facts = objects_[handle].file.facts;
  for (const Dependency& dependency : facts->dependencies) {
    const bool needed = dependency.kind == Dependency::Kind::kNeeded;
    if (!needed && !honours_filters()) continue;
    Request request{.name = dependency.name, .requester = handle};
    const auto found = map(request);
    Loaded& object = objects_[handle];
    if (!found && dependency.kind == Dependency::Kind::kAuxiliary) continue;
    result_.resolutions.push_back(
        {object.file.path, dependency.name, found ? objects_[*found].file.path : "", request.rule});
    if (found) {
      report_unseen_places(request);
      object.dependencies.push_back(*found);
      if (!needed) object.filtees.push_back(*found);
    } else {
      object.missing.push_back(dependency.name);
      if (!mapped_before_failure_) mapped_before_failure_ = objects_.size();
      report(handle, std::move(*request.fault));
    }
  }
}

Loader::Handles Loader::map_graph(Handles graph) {
  std::set<Handle> done;
  for (size_t at = 0; at < graph.size();) {
    const Handle handle = graph[at];
    if (!done.insert(handle).second) {
      ++at;
      continue;
    }
    if (!objects_[handle].expanded) expand(handle);
    for (const Handle dependency : objects_[handle].dependencies) add_once(graph, dependency);
    // A filtee goes just ahead of its filter, so its definitions come first and it is expanded next.
    for (const Handle filtee : objects_[handle].filtees) {
      if (!move_ahead(graph, filtee, handle) || !done.contains(filtee)) continue;
      // The real loader would put each ahead of the other until its stack ran out.
      report(handle, {.kind = Fault::Kind::kLoaderCrash,
                      .effect = Fault::Effect::kDeath,
                      .line = "Segmentation fault",
                      .detail = "it is a filter for a library that is in turn a filter for it",
                      .involves_filter = true});
    }
  }
  return graph;
}

void Loader::link_graph(const Handles& graph) {
  scope_ = mode_.deep_bind ? graph : global_scope_;
  for (const Handle handle : mode_.deep_bind ? global_scope_ : graph) add_once(scope_, handle);
  incomplete_ = std::ranges::any_of(scope_, [&](Handle handle) { return !objects_[handle].missing.empty(); });
  link(graph);
  for (const Handle handle : graph) {
    if (!std::exchange(objects_[handle].relocated, true)) report_ignored_relr(handle);
    if (mode_.global) add_once(global_scope_, handle);
  }
}

// A loader that does not know DT_RELR reports nothing. The crash comes later, at the first use of a pointer.
void Loader::report_ignored_relr(Handle handle) {
  const ObjectFacts& facts = objects_[handle].facts();
  if (!facts.has_relr || knows_relr()) return;
  // The marker that a linker adds for this very case has been reported as a missing version.
  const auto is_marker = [](const Fault& fault) { return fault.version == kRelrMarker; };
  if (std::ranges::any_of(result_.faults, is_marker)) return;
  const bool crashes = facts.relr_moves_constructor;
  report(handle, {.kind = Fault::Kind::kRelr,
                  .effect = crashes ? Fault::Effect::kDeath : Fault::Effect::kRisk,
                  .line = crashes ? "Segmentation fault" : ""});
}

LoadResult Loader::finish(size_t first_added) {
  for (size_t handle = first_added; handle < objects_.size(); ++handle)
    result_.added.push_back(objects_[handle].file);
  if (!result_.faults.empty()) {
    for (const Handle handle : scope_) result_.scope.push_back(objects_[handle].file);
  }
  scope_.clear();
  return std::exchange(result_, {});
}

Loader::Handles Loader::graph_of(Handle handle) const {
  Handles graph = {handle};
  for (size_t at = 0; at < graph.size(); ++at) {
    for (const Handle dependency : objects_[graph[at]].dependencies) add_once(graph, dependency);
  }
  return graph;
}

bool Loader::defines(size_t handle, std::string_view symbol) const {
  const uint32_t hash = symbol_hash(symbol);
  return std::ranges::any_of(handle == kProgram ? global_scope_ : graph_of(handle), [&](Handle each) {
    const auto is_default = [](const Export& found) {
      return !found.hidden_version && found.kind != Export::Kind::kHidden;
    };
    return objects_[each].facts().exports.find(symbol, hash, is_default) != nullptr;
  });
}

std::vector<LoadedFile> Loader::loaded_files() const {
  std::vector<LoadedFile> files;
  files.reserve(objects_.size());
  for (const Loaded& object : objects_) files.push_back(object.file);
  return files;
}

Loader::Handle Loader::add_object(const Request& request, const std::string& path, const Resolved& found,
                                  FactsPointer facts) {
  known_names_.insert({StringHash()(request.name), StringHash()(path), StringHash()(facts->soname)});
  objects_.push_back({.file = {path, std::move(facts)},
                      .identity = found.entry.file.get(),
                      .names = {request.name},
                      .origin = std::string(parent_path(absolute(path))),
                      .brought_by = request.direct ? std::nullopt : std::optional(request.requester)});
  return objects_.size() - 1;
}

std::optional<Loader::Handle> Loader::same_file(const Resolved& found) const {
  const auto object = std::ranges::find(objects_, found.entry.file.get(), &Loaded::identity);
  return object == objects_.end() ? std::nullopt : std::optional<Handle>(object - objects_.begin());
}

FactsPointer Loader::facts_of(Request& request, const std::string& path, const Resolved& found) {
  try {
    if (!found.is_file()) fail("not a regular file");
    return found.entry.file->object();
  } catch (const Error& error) {
    request.fault = {.kind = Fault::Kind::kLibraryUnseen,
                     .effect = Fault::Effect::kUnknown,
                     .name = request.name,
                     .provider = {path},
                     .detail = error.what()};
    return nullptr;
  }
}

std::optional<Fault> Loader::damage_fault(const LoadedFile& file) const {
  const ObjectFacts& facts = *file.facts;
  const uint64_t mapped = round_up(facts.size, config_->page_size);
  const bool past_end = std::ranges::any_of(facts.loads, [&](const Segment& load) {
    return load.file_size != 0 && (load.offset > mapped || load.file_size > mapped - load.offset);
  });
  const std::string& damage =
      facts.damage.empty() && config_->libc == Libc::kGlibc ? facts.glibc_damage : facts.damage;
  if (!past_end && damage.empty()) return doubt_about_memory(file);
  // With damaged tables, the result depends on memory that the file does not describe, so no line is given.
  return Fault{.kind = Fault::Kind::kLibraryInvalid,
               .effect = Fault::Effect::kDeath,
               .line = past_end ? "Bus error" : "",
               .provider = file,
               .detail = past_end ? "it is cut short" : damage};
}

Fault Loader::not_found(const Request& request, std::string line) {
  Fault fault{.line = std::move(line), .name = request.name, .searched = request.searched};
  if (std::ranges::any_of(request.searched,
                          [](const SearchStep& step) { return step.outcome == SearchOutcome::kUnseen; })) {
    fault.kind = Fault::Kind::kLibraryUnseen;
    fault.effect = Fault::Effect::kUnknown;
  }
  return fault;
}

void Loader::report_unseen_places(const Request& request) {
  if (!config_->unseen_may_hide) return;
  Fault fault = not_found(request, "");
  if (fault.kind == Fault::Kind::kLibraryUnseen) report(request.requester, std::move(fault));
}

void Loader::report(Handle requester, Fault fault) {
  fault.requester = objects_[requester].file;
  if (!fault.symbols.empty()) {
    for (Fault& earlier : result_.faults) {
      if (earlier.kind == fault.kind && earlier.effect == fault.effect && earlier.version == fault.version &&
          earlier.requester.path == fault.requester.path && earlier.provider.path == fault.provider.path) {
        for (const std::string& symbol : fault.symbols) {
          if (earlier.symbols.empty() || earlier.symbols.back() != symbol) earlier.symbols.push_back(symbol);
        }
        return;
      }
    }
  }
  for (std::optional<Handle> link = requester; link; link = objects_[*link].brought_by) {
    fault.chain.insert(fault.chain.begin(), objects_[*link].file.path);
  }
  result_.faults.push_back(std::move(fault));
}

std::string Loader::absolute(std::string_view path) const {
  return path.starts_with('/') ? std::string(path) : join_path(config_->working_folder, path);
}

}  // namespace hostfit
