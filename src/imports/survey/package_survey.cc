#include "imports/survey/package_survey.h"

#include <fmt/format.h>

#include <array>

#include "base/path.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "imports/back_ends.h"
#include "imports/compiled/plug_ins.h"
#include "imports/survey/library_openers.h"
#include "imports/survey/lost_modules.h"
#include "imports/survey/package_importers.h"
#include "python/module_name.h"

namespace hostfit {
namespace {

// How many modules are imported to learn what reaches one file.
constexpr size_t kModulesAsked = 40;

bool is_required_by(const Distribution& project, const Distribution& other) {
  return std::ranges::count(other.requirements, project.key(), &Requirement::name) != 0;
}

bool refuses_import(ImportRun& run) {
  const Fault* failure = run.attempts().empty() ? nullptr : run.attempts().front().result.failure();
  return failure != nullptr && failure->kind == Fault::Kind::kRaises;
}

// A back end may refuse to be imported before the package that requires it.
ImportRun import_package(const PythonStart& start, const Package& package, const Packages& packages) {
  ImportRun run(start, {package.module});
  if (package.owner == nullptr || !refuses_import(run)) return run;
  for (const Package& other : packages.importable) {
    if (other.owner == nullptr || !is_required_by(*package.owner, *other.owner)) continue;
    ImportRun after(start, {other.module, package.module});
    if (!refuses_import(after)) return after;
  }
  return run;
}

// A dependency is there for whoever requires it, and they may use only a part that needs nothing optional. If
// they do import it, that fails for them.
void excuse_optional_modules(const Deployment& deployment, const Package& package,
                             std::vector<ObservedLoad>& loads) {
  const auto needs_it = [&](const Distribution* other) {
    return !is_required_by(*other, *package.owner) &&
           std::ranges::any_of(other->requirements, [&](const Requirement& each) {
             return each.name == package.owner->key() && !has_text(each.marker, "extra");
           });
  };
  const auto lacks_declared = [&](const UnmetRequirement& unmet) { return unmet.wanted_by == package.owner; };
  if (package.owner == nullptr || std::ranges::any_of(deployment.unmet_requirements(), lacks_declared))
    return;
  for (ObservedLoad& load : loads) {
    const Fault* failure = load.result.failure();
    // A module of a package that is there is no optional dependency.
    if (failure == nullptr || failure->kind != Fault::Kind::kModuleMissing || has_text(failure->name, ".") ||
        !deployment.lost_extensions().empty() || std::ranges::none_of(deployment.distributions(), needs_it))
      continue;
    load.reach = Reach::kUnused;
    load.lost = Loss{Loss::Kind::kModule, package.module};
  }
}

// Imports one package, and looks for what would reach the native files that this left alone.
class PackageSurvey {
 public:
  PackageSurvey(const PythonStart& start, const Package& package, ImportRun run,
                const std::set<std::string>& needed_names)
      : start_(start),
        package_(package),
        needed_names_(needed_names),
        run_(std::move(run)),
        importers_(start.deployment, start.process, package),
        attempts_(run_.attempts()),
        fatal_causes_(run_.fatal_causes()),
        guarded_(run_.guarded_modules()) {}

  void add_to(Observations& observed) {
    const auto loaded = python_process().loaded_facts();
    for (const LoadedFile& file : python_process().process().loader().loaded_files()) {
      const auto is_same = [&](const LoadedFile& other) { return other.facts == file.facts; };
      if (std::ranges::none_of(observed.together, is_same)) observed.together.push_back(file);
    }
    // All are tried before any further import changes the process.
    std::vector<std::pair<const InstalledFile*, ObservedLoad>> failing;
    std::vector<const InstalledFile*> linked;
    for (const InstalledFile* file : package_.native_files) {
      if (loaded.contains(file->facts.get()) || is_spare_build(start_.deployment, start_.process, *file))
        continue;
      if (!file->is_extension() && needed_names_.contains(std::string(base_name(file->path)))) {
        linked.push_back(file);
        continue;
      }
      if (auto provider = load_of_provider(start_.deployment, python_process(), *file)) {
        attempts_.push_back(std::move(*provider));
        continue;
      }
      ObservedLoad attempt = first_try(*file);
      if (obstacle(attempt.result)) {
        failing.emplace_back(file, std::move(attempt));
      } else {
        attempt.reach = file->is_extension() || is_all_there_is(*file) ? Reach::kUnreached : Reach::kUnused;
        attempts_.push_back(std::move(attempt));
      }
    }
    for (auto& [file, attempt] : failing) survey_failing(*file, std::move(attempt));
    for (const auto& [file, attempt] : failing) {
      const std::string& path = file->path;
      if (has_working_variant(*file))
        std::erase_if(attempts_, [&](const ObservedLoad& each) {
          return each.reach == Reach::kUnused && each.path == path;
        });
    }
    if (!failing.empty() && fatal_causes_.empty() && !run_.is_stuck()) {
      for (const InstalledFile* file : linked) survey_linked(*file);
    }
    add_failing_noted_libraries(start_.deployment, python_process().process(), attempts_);
    std::ranges::move(attempts_, std::back_inserter(observed.loads));
  }

  // For an extension module of another distribution.
  std::optional<ObservedLoad> public_failure_by(const InstalledFile& file) {
    std::set<std::string> asked;
    return run_.is_stuck() ? std::nullopt : public_failure(importers_.of(file.module), file, asked);
  }

 private:
  PythonProcess& python_process() { return run_.python_process(); }

  ObservedLoad first_try(const InstalledFile& file) {
    if (auto mismatch = suffix_mismatch(start_.process, file)) return std::move(*mismatch);
    const bool extension = file.is_extension();
    return {.path = file.path,
            .through = extension ? Chain{ChainStep::import(file.module)} : Chain(),
            .exception = extension ? PythonError::kImportError : PythonError::kOsError,

            .lost = extension ? Loss{Loss::Kind::kModule, file.module}
                              : Loss{Loss::Kind::kUsersOfLibrary, std::string(base_name(file.path))},
            .result = python_process().try_load(file)};
  }

  // NAME.VARIANT.SUFFIX: the builds among which a finder chooses are one need. Gives the path up to NAME.
  std::string variant_stem(const InstalledFile& file) const {
    const std::string& suffix = start_.process.extension_suffixes().front();
    std::string stem = join_path(parent_path(file.path), cut(base_name(file.path), ".").first);
    return file.path.ends_with(suffix) && file.path != stem + suffix ? stem : "";
  }

  bool has_working_variant(const InstalledFile& file) {
    const std::string stem = variant_stem(file);
    return !stem.empty() && std::ranges::any_of(package_.native_files, [&](const InstalledFile* other) {
      return variant_stem(*other) == stem && !obstacle(python_process().try_load(*other));
    });
  }

  // Of a public module, when none of its builds loads.
  std::optional<ObservedLoad> failure_of_variants(const InstalledFile& file) {
    const std::string stem = variant_stem(file);
    if (!is_within(stem, package_.path) || has_working_variant(file)) return std::nullopt;
    const std::string module = package_.module + "." + dotted_name(path_below(stem, package_.path));
    const auto failure = is_public_module(module) ? python_process().import(module).failure : std::nullopt;
    if (!failure || failure->kind != python::Failure::Kind::kLoad) return std::nullopt;
    return attempt_of(python_process(), *failure);
  }

  bool is_about(const InstalledFile& file, size_t attempt) {
    const auto& edges = python_process().record(attempt).result.resolutions;
    return !edges.empty() && start_.deployment.files().object(
                                 edges[0].path.empty() ? edges[0].name : edges[0].path) == file.facts;
  }

  void note_if_loaded(const python::Outcome& outcome, const InstalledFile& file) {
    for (const python::Load& load : outcome.loads) {
      const LoadResult& result = python_process().record(load.attempt).result;
      if (!obstacle(result) && is_about(file, load.attempt)) loaded_later_.insert(&file);
    }
  }

  // Imports a module. Gives the failure, if it is that of the file.
  std::optional<ObservedLoad> failure_in(const std::string& module, const InstalledFile& file) {
    const python::Outcome outcome = python_process().import(module);
    note_if_loaded(outcome, file);
    if (!outcome.failure) {
      guarded_.insert(outcome.failed_modules.begin(), outcome.failed_modules.end());
      return std::nullopt;
    }
    const python::Failure& failure = *outcome.failure;
    const bool is_its = failure.kind == python::Failure::Kind::kLoad ? is_about(file, failure.attempt)
                                                                     : failure.file == file.path;
    return is_its ? std::optional(attempt_of(python_process(), failure)) : std::nullopt;
  }

  // A failed import of a public module, among these and the ones that import them. A module that the package
  // itself imports under a guard is optional, whatever its name.
  std::optional<ObservedLoad> public_failure(const Strings& modules, const InstalledFile& file,
                                             std::set<std::string>& asked) {
    for (const std::string& module : modules) {
      if (asked.size() >= kModulesAsked || !asked.insert(module).second) continue;
      auto failure = failure_in(module, file);
      if (loaded_later_.contains(&file)) return std::nullopt;
      if (!failure) continue;
      auto outer = public_failure(importers_.of(module), file, asked);
      if (is_public_module(module) && !guarded_.contains(module)) return failure;
      if (outer) return outer;
    }
    return std::nullopt;
  }

  // Code that builds a module's name holds only its start: f"_kernels_{variant}", f"_ffmpeg{major}".
  bool has_computed_name(const InstalledFile& file) {
    const std::string_view name = python::last_component(file.module);
    for (const size_t joint : {name.rfind('_'), name.find_last_not_of("0123456789")}) {
      if (joint == std::string_view::npos || joint < 2 || joint + 1 == name.size()) continue;
      if (sources_.builds_on(name.substr(0, joint + 1))) return true;
    }
    return false;
  }

  // A public one that its package counts on; or one that nothing else would import.
  bool is_imported_by_users(const InstalledFile& file, const Strings& referrers) {
    const bool is_public = is_public_module(file.module);
    if (!referrers.empty())
      return is_public && !guarded_.contains(file.module) && sources_.is_needed(file.module);
    return !has_computed_name(file) && (is_public || !importers_.is_named_by_compiled_code(file.module));
  }

  bool opens_libraries() {
    return std::ranges::any_of(std::array{"ctypes", "cffi", "load_library"},
                               [&](const char* word) { return !sources_.users_of(word).empty(); });
  }

  // In a wheel of libraries alone, each is opened.
  bool is_all_there_is(const InstalledFile& file) {
    return !file.is_extension() && stands_alone(start_.deployment, file) && !opens_libraries();
  }

  // It lacks one of NVIDIA's libraries, and another package of its distribution imports it under a guard.
  bool is_optional_add_on(const InstalledFile& file, const ObservedLoad& failure) const {
    const Fault* fault = failure.result.failure();
    if (fault == nullptr || !cuda_library_named(fault->name) || failure.through.empty()) return false;
    return std::ranges::any_of(find_packages(start_.deployment).importable, [&](const Package& other) {
      if (other.owner == nullptr || other.owner != package_.owner || other.module == package_.module)
        return false;
      SourceIndex sources(start_.deployment, other);
      return sources.is_tried(file.module) || sources.is_tried(failure.through.front().name);
    });
  }

  // A library that only optional files link to may also be opened by a public module.
  void survey_linked(const InstalledFile& file) {
    if (!obstacle(python_process().try_load(file))) return;
    std::set<std::string> asked;
    if (auto failure = public_failure(sources_.users_of(library_word(file.path)), file, asked)) {
      attempts_.push_back(std::move(*failure));
    }
  }

  void survey_failing(const InstalledFile& file, ObservedLoad attempt) {
    const auto is_same_file = [&](const ObservedLoad& other) { return normal_path(other.path) == file.path; };
    const bool was_reached = std::ranges::any_of(attempts_, is_same_file);
    const FailureCause cause = cause_of(*obstacle(attempt.result));
    // What reaches it is of no interest once the cause is fatal, and cannot be learnt without the package.
    if (fatal_causes_.contains(cause) || run_.is_stuck()) {
      attempt.reach = fatal_causes_.contains(cause) ? Reach::kCertain : Reach::kUnused;
      // It must not make certain what the import left in doubt.
      if (std::ranges::any_of(attempts_, [](const ObservedLoad& other) { return other.doubt.has_value(); }))
        return;
      if (!was_reached && (attempt.reach == Reach::kCertain || file.is_extension()))
        attempts_.push_back(std::move(attempt));
      return;
    }

    // `from parent import module` asks the parent's __getattr__ first, which may load what the module lacks.
    if (const size_t dot = file.module.rfind('.');
        dot != std::string::npos && !was_reached &&
        is_supplied_by_preload(start_.deployment, attempt.result)) {
      note_if_loaded(python_process().import(std::string(file.module).replace(dot, 1, ":")), file);
      if (loaded_later_.contains(&file)) return;
    }
    const Strings referrers =
        file.is_extension() ? importers_.of(file.module) : sources_.users_of(library_word(file.path));
    std::set<std::string> asked;
    auto failure = public_failure(referrers, file, asked);
    if (!failure && file.is_extension() && !was_reached && is_imported_by_users(file, referrers)) {
      // Its own packages may prepare the way for it.
      failure = failure_in(file.module, file).value_or(attempt);
    }
    if (loaded_later_.contains(&file)) return;
    if (failure && is_optional_add_on(file, *failure)) failure.reset();
    if (!failure && !was_reached) failure = failure_of_variants(file);
    if (!failure && is_all_there_is(file) && !has_working_variant(file)) failure = attempt;
    if (failure) {
      fatal_causes_.insert(cause);
      attempts_.push_back(std::move(*failure));
    } else if (!was_reached &&
               (file.is_extension() || !is_supplied_by_preload(start_.deployment, attempt.result))) {
      // A plug-in may count on its host to have loaded the package's other libraries.
      attempt.reach = Reach::kUnused;
      attempts_.push_back(std::move(attempt));
    }
  }

  const PythonStart& start_;
  const Package& package_;
  const std::set<std::string>& needed_names_;
  ImportRun run_;
  PackageImporters importers_;
  SourceIndex& sources_ = importers_.sources();
  std::vector<ObservedLoad>& attempts_;
  std::set<FailureCause> fatal_causes_;
  std::set<std::string> guarded_;
  std::set<const InstalledFile*> loaded_later_;
};

// Packages with no native files of their own share one process, and get their own only when it has trouble.
void import_pure_packages(const PythonStart& start, const std::vector<const Package*>& packages,
                          const Packages& all, Observations& observed) {
  if (packages.empty()) return;
  PythonProcess shared(start.deployment, start.process, start.options);
  for (const Package* package : packages) {
    const python::Outcome outcome = shared.import(package->module);
    const auto is_obstructed = [&](const python::Load& load) {
      return obstacle(shared.record(load.attempt).result);
    };
    const auto opener =
        outcome.failure ? std::nullopt : find_failing_opener(start.deployment, *package, shared);
    if (!opener && !outcome.failure && outcome.doubts.empty() &&
        std::ranges::none_of(outcome.loads, is_obstructed))
      continue;
    ImportRun run = opener ? ImportRun(start, {*opener}) : import_package(start, *package, all);
    excuse_optional_modules(start.deployment, *package, run.attempts());
    std::ranges::move(run.attempts(), std::back_inserter(observed.loads));
  }
}

// A top-level extension module that its own package does without may be there for the distributions that
// require it.
void ask_dependents(const PythonStart& start, const Packages& packages, std::vector<ObservedLoad>& loads) {
  const std::set<std::string> no_names;
  for (ObservedLoad& load : loads) {
    if (load.reach != Reach::kUnused || !load.lost || load.lost->kind != Loss::Kind::kModule ||
        has_text(load.lost->name, ".") || !obstacle(load.result))
      continue;
    const auto& files = start.deployment.native_files();
    const auto file = std::ranges::find(files, load.path, &InstalledFile::path);
    const Distribution* owner = file != files.end() ? start.deployment.owner_of(file->path) : nullptr;
    for (const Package& other : packages.importable) {
      if (owner == nullptr || other.owner == nullptr || !is_required_by(*owner, *other.owner)) continue;
      PackageSurvey survey(start, other, import_package(start, other, packages), no_names);
      if (auto failure = survey.public_failure_by(*file)) {
        load = std::move(*failure);
        break;
      }
    }
  }
}

}  // namespace

std::optional<ObservedLoad> suffix_mismatch(const Process& python, const InstalledFile& file) {
  if (file.kind != NativeFile::Kind::kExtension ||
      contains(python.extension_suffixes(), parse_extension_name(base_name(file.path)).value().suffix)) {
    return std::nullopt;
  }
  return ObservedLoad{.path = file.path,
                      .through = {ChainStep::import(file.module)},
                      .exception = PythonError::kModuleNotFoundError,
                      .lost = Loss{Loss::Kind::kModule, file.module},
                      .result = {.faults = {{.kind = Fault::Kind::kSuffixMismatch,
                                             .line = fmt::format("No module named '{}'", file.module),
                                             .requester = {file.path, file.facts},
                                             .detail = python.extension_suffixes().front(),
                                             .chain = {file.path}}}}};
}

bool is_spare_build(const Deployment& deployment, const Process& python, const InstalledFile& file) {
  if (file.input->entry_points == EntryPoints::kNamedFile || !suffix_mismatch(python, file)) return false;
  const std::string stem = join_path(parent_path(file.path), cut(base_name(file.path), ".").first);
  const auto exists = [&](const std::string& suffix) {
    return deployment.files().resolve(stem + suffix).is_file();
  };
  return std::ranges::any_of(python.extension_suffixes(), exists) || exists(".py");
}

bool stands_alone(const Deployment& deployment, const InstalledFile& library) {
  const auto is_its_extension = [&](const InstalledFile& file) {
    return file.input == library.input && file.kind == NativeFile::Kind::kExtension;
  };
  if (std::ranges::any_of(deployment.native_files(), is_its_extension)) return false;
  const Distribution* owner = deployment.owner_of(library.path);
  return !owner || std::ranges::none_of(deployment.distributions(), [&](const Distribution* other) {
    return other != owner && is_required_by(*owner, *other);
  });
}

std::vector<const InstalledFile*> simulate_packages(const PythonStart& start, Observations& observed) {
  Packages packages = find_packages(start.deployment);
  // A library that another file links to is judged with that file.
  std::set<std::string> needed_names;
  for (const InstalledFile& file : start.deployment.native_files()) {
    for (const Dependency& dependency : file.facts->dependencies) needed_names.insert(dependency.name);
  }
  std::vector<const Package*> pure;
  for (const Package& package : packages.importable) {
    if (package.native_files.empty()) {
      pure.push_back(&package);
    } else {
      PackageSurvey(start, package, import_package(start, package, packages), needed_names).add_to(observed);
    }
  }
  import_pure_packages(start, pure, packages, observed);
  ask_dependents(start, packages, observed.loads);
  add_lost_modules(start, packages, observed.loads);
  return std::move(packages.loose_files);
}

}  // namespace hostfit
