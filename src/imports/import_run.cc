#include "imports/import_run.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"
#include "imports/back_ends.h"
#include "imports/compiled/plug_ins.h"
#include "imports/lost_files.h"
#include "imports/summaries.h"
#include "imports/survey/packages.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

constexpr int kRounds = 6;

using FailureKind = python::Failure::Kind;
using DoubtKind = python::Doubt::Kind;

// The extension module itself is left out, since its file follows.
Chain chain_of(const python::Place& place, bool ends_in_extension) {
  Chain through;
  for (const std::string& module : place.through)
    through.push_back({through.empty() ? ChainStep::Kind::kImport : ChainStep::Kind::kModule, module});
  if (ends_in_extension && through.size() > 1) through.pop_back();
  return through;
}

std::string line_of(const python::Place& place) {
  return place.file.empty() ? "" : fmt::format("{}:{}", normal_path(place.file), place.line);
}

ObservedLoad load_attempt(const PythonProcess::Record& record, const python::Place& place) {
  return {.path = record.name,
          .through = chain_of(place, record.is_extension),
          .exception = record.is_extension ? PythonError::kImportError : PythonError::kOsError,
          .source_line = line_of(place),
          .uncalled = place.uncalled,
          .result = record.result};
}

ObservedLoad problem(const python::Place& place, PythonError exception, Fault fault) {
  if (fault.requester.path.empty()) fault.requester.path = place.file;
  return {.path = fault.requester.path,
          .through = chain_of(place, false),
          .exception = exception,
          .source_line = line_of(place),
          .uncalled = place.uncalled,
          .result = {.faults = {std::move(fault)}}};
}

// The file that was asked for is not there.
bool is_plain_miss(const LoadResult& result) {
  return !result.resolutions.empty() && result.resolutions.front().path.empty() &&
         result.faults.front().kind != Fault::Kind::kLibraryInvalid &&
         result.faults.front().kind != Fault::Kind::kWrongArchitecture;
}

using Need = ImportRun::Need;

Need need_of(const python::Load& load, std::string_view name) {
  return {load.place.through.empty() ? "" : load.place.through.back(), std::string(library_word(name))};
}

bool is_linux_name(std::string_view name) { return has_text(name, ".so"); }

// Of the names that were tried for one library, the one to install. The last to fail is often for Windows.
const python::Load* best_name_tried(const Deployment& deployment, const PythonProcess& python_process,
                                    size_t failed, const std::vector<python::Load>& loads) {
  const auto name_of_load = [&](const python::Load& load) -> const std::string& {
    return python_process.record(load.attempt).name;
  };
  const auto is_miss = [&](const python::Load& load) {
    const PythonProcess::Record& record = python_process.record(load.attempt);
    return !record.is_extension && load.guarded && record.result.failure() != nullptr &&
           is_plain_miss(record.result);
  };
  const auto last = std::ranges::find(loads, failed, &python::Load::attempt);
  if (last == loads.end() || !is_miss(*last)) return nullptr;
  const auto rank = [&](const python::Load& load) {
    const std::string& name = name_of_load(load);
    if (!is_miss(load) || need_of(load, name) != need_of(*last, name_of_load(*last))) return -1;
    if (!is_linux_name(name) || has_text(name, "/")) return &load == &*last ? 1 : 0;
    const fix::InstallLibrary library = installation_of(name, deployment.system());
    return !library.package.empty() && library.installed_soname == name ? 4 : &load == &*last ? 3 : 2;
  };
  return &*std::ranges::max_element(loads, {}, rank);
}

// Compiled code may import the module that fails to load, but the package's source can do without it.
bool is_tolerated(const PythonProcess& python_process, const python::Doubt& doubt,
                  const std::vector<python::Load>& loads) {
  const Strings& through = doubt.place.through;
  if (!doubt.failure || doubt.failure->kind != FailureKind::kLoad || through.size() < 2) return false;
  const auto is_load_of = [&](const python::Load& load, const std::string& module) {
    return python_process.record(load.attempt).is_extension && load.place.through.back() == module;
  };
  return std::ranges::any_of(
             loads,
             [&](const python::Load& load) { return is_load_of(load, through[through.size() - 2]); }) &&
         std::ranges::any_of(loads, [&](const python::Load& load) {
           return load.certain && load.guarded && is_load_of(load, through.back());
         });
}

// A library that is opened for what its constructors register, and lacks symbols, was built for another
// release of its framework. The error is caught, but the code that follows may count on the library.
bool may_be_missed(const Deployment& deployment, const python::Load& load,
                   const PythonProcess::Record& record) {
  const Fault* failure = record.result.failure();
  if (record.is_extension || !load.certain || failure == nullptr ||
      failure->kind != Fault::Kind::kSymbolMissing)
    return false;
  const auto is_mismatch = [&](const UnmetRequirement& unmet) {
    return unmet.supplied != nullptr && unmet.wanted_by == deployment.owner_of(record.name);
  };
  return load.precedes_compiled_call || std::ranges::any_of(deployment.unmet_requirements(), is_mismatch);
}

std::optional<python::Failure> first_failure(PythonProcess& python_process, const Strings& modules) {
  for (const std::string& module : modules) {
    if (auto failure = python_process.import(module).failure) return failure;
  }
  return std::nullopt;
}

bool recurs_as(const python::Failure& failure, const std::optional<python::Failure>& later) {
  return later && later->kind == failure.kind && line_of(later->place) == line_of(failure.place);
}

bool is_raise(const python::Failure& failure) {
  return failure.kind == FailureKind::kRaise || failure.kind == FailureKind::kExit;
}

// Whether it hangs on values, which a call through an unknown value could have written.
bool needs_proof(const python::Failure& failure) {
  return failure.is_in_branch || !failure.functions.empty() || is_raise(failure);
}

}  // namespace

bool is_supplied_by_preload(const Deployment& deployment, const LoadResult& result) {
  const auto any_shipped = [&](const auto& test) {
    return std::ranges::any_of(deployment.native_files(), test);
  };
  return std::ranges::all_of(result.faults, [&](const Fault& fault) {
    if (fault.kind == Fault::Kind::kLibraryMissing) {
      return any_shipped([&](const InstalledFile& file) { return file.facts->soname == fault.name; });
    }
    return fault.kind == Fault::Kind::kSymbolMissing &&
           std::ranges::all_of(fault.symbols, [&](const std::string& symbol) {
             return any_shipped([&](const InstalledFile& file) { return file.facts->exports.has(symbol); });
           });
  });
}

ObservedLoad attempt_of(const PythonProcess& python_process, const python::Failure& failure) {
  using enum Fault::Kind;
  const python::Place& place = failure.place;
  const PythonError exception =
      failure.is_from_import ? PythonError::kImportError : PythonError::kModuleNotFoundError;
  switch (failure.kind) {
    case FailureKind::kRefusal:
    case FailureKind::kLoad: return load_attempt(python_process.record(failure.attempt), place);
    case FailureKind::kSymbol: {
      const size_t handle = python_process.record(failure.attempt).result.handle;
      return problem(place, PythonError::kAttributeError,
                     {.kind = kFunctionMissing,
                      .line = failure.message,
                      .provider = python_process.process().loader().loaded_files()[handle],
                      .symbols = {failure.name}});
    }
    case FailureKind::kLibrary:
      return problem(place, failure.message.empty() ? PythonError::kNone : PythonError::kAttributeError,
                     {.kind = kLibraryMissing,
                      .line = failure.message,
                      .name = fmt::format("lib{}.so", python_process.library_still_missed(failure.name))});
    case FailureKind::kRaise:
      return problem(place, PythonError::kNone,
                     {.kind = kRaises,
                      .line = failure.message,
                      .name = failure.name,
                      .is_lack_of_name = failure.is_lack_of_name});
    case FailureKind::kRead:
    case FailureKind::kWrite:
      return problem(place,
                     failure.is_reworded    ? PythonError::kNone
                     : failure.file.empty() ? PythonError::kOsError
                                            : PythonError::kPermissionError,
                     {.kind = failure.kind == FailureKind::kRead ? kDenied : kWriteForbidden,
                      .line = failure.message,
                      .name = failure.name,
                      .provider = {failure.file}});
    case FailureKind::kExit:
      return problem(place, PythonError::kNone,
                     {.kind = kExits,
                      .line = failure.is_lack_of_name ? failure.message : "",
                      .detail = failure.message,
                      .is_lack_of_name = failure.is_lack_of_name});
    case FailureKind::kStandardModule:
      return problem(place, exception,
                     {.kind = kStandardModuleMissing, .line = failure.message, .name = failure.name});
    case FailureKind::kOtherPython:
      return problem(place, exception,
                     {.kind = kSuffixMismatch,
                      .line = failure.message,
                      .requester = {failure.file},
                      .detail = python_process.process().extension_suffixes().front(),
                      .chain = {failure.file}});
    default:
      return problem(place, exception,
                     {.kind = kModuleMissing, .line = failure.message, .name = failure.name});
  }
}

ImportRun::ImportRun(const PythonStart& start, const Strings& modules) : deployment_(start.deployment) {
  python::Outcome all;
  for (int round = 1;; ++round) {
    assumed_.all_unseen = round > kRounds / 2;
    python_process_ =
        std::make_unique<PythonProcess>(start.deployment, start.process, start.options, assumed_);

    all = {};
    for (size_t index = 0; index < modules.size() && !all.failure; ++index) {
      python::Outcome outcome = python_process_->import(modules[index]);
      all.failure = std::move(outcome.failure);
      all.guessed_packages = std::move(outcome.guessed_packages);
      all.packages = std::move(outcome.packages);
      written_ = std::move(outcome.written);
      std::ranges::move(outcome.loads, std::back_inserter(all.loads));
      std::ranges::move(outcome.calls, std::back_inserter(all.calls));
      std::ranges::move(outcome.doubts, std::back_inserter(all.doubts));
      guarded_modules_.insert(outcome.failed_modules.begin(), outcome.failed_modules.end());
    }
    if (const auto blamed = std::exchange(blamed_on_search_, {})) {
      const bool recurs = recurs_as(*blamed, all.failure) && all.failure->message == blamed->message;
      if (recurs) attempts_.pop_back();
      has_reported_search_ |= !recurs;
    }
    if (!all.failure) break;
    const AssumedFixed assumed = assumed_;
    stuck_ = !pass_over(*all.failure, all.loads) || round == kRounds;
    stuck_ |= !prove(start, modules, assumed, *all.failure);
    if (stuck_) break;
  }
  if (attempts_.empty() && !all.packages.empty()) add_lost_files(deployment_, all.packages, attempts_);
  add_loads(all.loads, all.calls);
  for (ObservedLoad& attempt : attempts_) {
    attempt.is_guessed = std::ranges::any_of(
        attempt.through, [&](const ChainStep& step) { return contains(all.guessed_packages, step.name); });
  }
  for (const python::Doubt& doubt : all.doubts) {
    if (!is_tolerated(*python_process_, doubt, all.loads)) add_doubt(doubt);
  }
}

// A call through an unknown value cannot be traced, and its writes could prevent the failure. So the imports
// are followed again, taking it to run every function. That is too slow and too coarse for every run.
bool ImportRun::prove(const PythonStart& start, const Strings& modules, AssumedFixed assumed,
                      const python::Failure& failure) {
  if (!needs_proof(failure) || attempts_.empty() || attempts_.back().source_line != line_of(failure.place) ||
      !attempts_.back().result.failure())
    return true;
  assumed.calls_anything = true;
  // Code that loads on first use guards itself. Had such a call run it, the load would have failed then.
  if (!is_raise(failure)) assumed.spared_functions = failure.functions;
  PythonProcess wary(start.deployment, start.process, start.options, std::move(assumed));
  const std::optional<python::Failure> again = first_failure(wary, modules);
  if (recurs_as(failure, again)) return true;
  attempts_.back().doubt = {LoadDoubt::Kind::kUntracedCall, attempts_.back().source_line};
  // If the import gets past it, it ends here.
  if (again) attempts_.push_back(attempt_of(wary, *again));
  return false;
}

// Whether it was the cause shows in the next round.
bool ImportRun::pass_over_search(const std::string& name, const python::Failure& failure) {
  blamed_on_search_ = failure;
  attempts_.push_back(problem(failure.place, PythonError::kNone,
                              {.kind = Fault::Kind::kLibraryUnseen,
                               .effect = Fault::Effect::kUnknown,
                               .name = fmt::format("lib{}.so", name)}));
  assumed_.searches.push_back(name);
  return true;
}

// Records a failure. Gives whether the next round can get past it.
bool ImportRun::pass_over(const python::Failure& failure, const std::vector<python::Load>& loads) {
  const auto pass_over_load = [&](size_t attempt, const python::Place& place) {
    const PythonProcess::Record& record = python_process_->record(attempt);
    attempts_.push_back(load_attempt(record, place));
    return assumed_.causes.insert(cause_of(*obstacle(record.result))).second;
  };
  // It escapes, so the next round makes the load a certain one, which the check of binary interfaces reports.
  if (failure.kind == FailureKind::kRefusal) {
    assumed_.refuser = python_process_->record(failure.attempt).name;
    return true;
  }
  // The failure may only be the consequence of taking an unseen load to fail.
  const auto is_unseen = [&](size_t attempt) {
    const PythonProcess::Record& record = python_process_->record(attempt);
    return !record.is_assumed_fixed && record.result.unknown() && !record.result.failure();
  };
  if (failure.kind != FailureKind::kLoad || !is_unseen(failure.attempt)) {
    const auto earlier = std::find_if(loads.rbegin(), loads.rend(),
                                      [&](const python::Load& load) { return is_unseen(load.attempt); });
    const Strings& searches = python_process_->unseen_searches();
    const bool is_its_search = failure.kind == FailureKind::kLibrary && contains(searches, failure.name);
    if (earlier != loads.rend() && !is_its_search) return pass_over_load(earlier->attempt, earlier->place);
    if (!searches.empty()) return pass_over_search(is_its_search ? failure.name : searches.back(), failure);
  }
  if (failure.kind == FailureKind::kLoad) {
    const python::Load* best = best_name_tried(deployment_, *python_process_, failure.attempt, loads);
    if (best == nullptr) return pass_over_load(failure.attempt, failure.place);
    unmet_needs_.insert(need_of(*best, python_process_->record(best->attempt).name));
    const bool is_new = pass_over_load(best->attempt, failure.place);
    // The error that escapes may be that of another name.
    if (const PythonProcess::Record& last = python_process_->record(failure.attempt);
        is_linux_name(last.name))
      attempts_.back().result.faults.front().line = last.result.faults.front().line;
    return is_new;
  }
  attempts_.push_back(attempt_of(*python_process_, failure));
  return (failure.kind == FailureKind::kModule || failure.kind == FailureKind::kStandardModule) &&
         !has_text(failure.name, ".") && !failure.place.file.empty() &&
         assumed_.modules.insert(failure.name).second;
}

void ImportRun::add_loads(const std::vector<python::Load>& loads,
                          const std::vector<python::CompiledCall>& calls) {
  std::set<std::string> listed;
  for (const ObservedLoad& attempt : attempts_) listed.insert(attempt.path);
  std::set<std::string> loaded;
  std::set<std::string> fruitful_lines;
  std::set<Need> met;
  std::set<Need> named_for_linux;
  for (const python::Load& load : loads) {
    const PythonProcess::Record& record = python_process_->record(load.attempt);
    if (is_linux_name(record.name)) named_for_linux.insert(need_of(load, record.name));
    if (obstacle(record.result)) continue;
    if (!record.is_extension && !record.is_assumed_fixed) met.insert(need_of(load, record.name));
    loaded.insert(record.name);
    fruitful_lines.insert(line_of(load.place));
  }
  for (const python::Load& load : loads) {
    const PythonProcess::Record& record = python_process_->record(load.attempt);
    ObservedLoad attempt = load_attempt(record, load.place);
    // A handler does not help a file that loads and then crashes, or has no code for the GPU.
    bool is_certain = load.certain && !record.has_refused;
    attempt.swallowed = load.swallowed;
    for (const python::CompiledCall& call : calls) {
      if (record.is_extension ? call.module == load.place.through.back() : call.library == load.attempt)
        attempt.calls.push_back(call.call);
    }
    if (obstacle(record.result)) {
      // A retry that worked, or a search along a list of places, loses nothing.
      const Need need = need_of(load, record.name);
      const bool searching = (!record.is_extension && load.guarded && met.contains(need)) ||
                             (is_plain_miss(record.result) &&
                              (has_text(record.name, "/") || fruitful_lines.contains(attempt.source_line) ||
                               met.contains(need) || unmet_needs_.contains(need) ||
                               (!is_linux_name(record.name) && named_for_linux.contains(need))));
      if (loaded.contains(record.name) || searching || !listed.insert(record.name).second) continue;
      is_certain = record.is_assumed_fixed && ((load.certain && !load.guarded) ||
                                               assumed_.causes.contains(cause_of(*obstacle(record.result))));
    }
    if (!is_certain) {
      attempt.reach = Reach::kPossible;
      attempt.lost = record.is_extension
                         ? Loss{Loss::Kind::kModule, load.place.through.back()}
                         : Loss{Loss::Kind::kUsersOfLibrary, std::string(base_name(record.name))};
    }
    if (!is_certain && may_be_missed(deployment_, load, record)) {
      attempt.reach = Reach::kCertain;
      attempt.doubt = {LoadDoubt::Kind::kUsedLater, attempt.source_line};
    }
    attempts_.push_back(std::move(attempt));
  }
}

// One that is gone, or is no ELF file.
bool ImportRun::has_damaged_library(const std::string& site, const std::string& package) const {
  const FileSystem& files = deployment_.files();
  const auto is_its = [&](const std::string& path) { return is_within(join_path(site, path), package); };
  const auto is_elf = [&](const std::string& path) {
    return files.object(path) && files.object(path)->is_elf();
  };
  return std::ranges::any_of(deployment_.lost_extensions(), is_its) ||
         !std::ranges::all_of(shared_objects_below(files, package).value_or(Strings()), is_elf);
}

// A name that is not known matters when it may be that of a file which does not load. The libraries that it
// may be, and that do load, are noted as tried.
bool ImportRun::name_could_matter(const python::Doubt& doubt) {
  const bool is_module = doubt.kind == DoubtKind::kModuleName;
  if (is_module && doubt.guarded) return false;
  const auto site = std::ranges::find_if(deployment_.site_packages(), [&](const std::string& folder) {
    return is_within(doubt.place.file, folder);
  });
  if (site == deployment_.site_packages().end()) return !is_module && !doubt.guarded;
  const std::string package =
      join_path(*site, cut(cut(path_below(doubt.place.file, *site), "/").first, ".").first);
  if (!is_module && has_damaged_library(*site, package)) return true;
  const auto loaded = python_process_->loaded_facts();

  bool has_candidate = false;
  for (const InstalledFile& file : loadable_files_of(deployment_, *site, package)) {
    // A module may open a library in its turn.
    if (!is_module && file.is_extension()) continue;
    has_candidate = true;
    if (loaded.contains(file.facts.get())) continue;
    LoadResult result = python_process_->try_load(file);
    if (obstacle(result)) return true;
    if (!is_module && std::ranges::count(attempts_, file.path, &ObservedLoad::path) == 0)
      attempts_.push_back(later_load(file.path, std::move(result)));
  }
  return !has_candidate && !is_module && !doubt.guarded;
}

// The library whose name is not known may be just what a later load lacks.
bool ImportRun::doubt_loads_after_unknown_preload(const python::Doubt& doubt) {
  bool any_doubted = false;
  for (ObservedLoad& attempt : attempts_) {
    if (attempt.reach != Reach::kCertain || !attempt.result.failure() ||
        !is_supplied_by_preload(deployment_, attempt.result))
      continue;
    attempt.doubt = {LoadDoubt::Kind::kUnknownPreload, line_of(doubt.place)};
    any_doubted = true;
  }
  return any_doubted;
}

void ImportRun::add_doubt(const python::Doubt& doubt) {
  constexpr Fault::Effect kUnknown = Fault::Effect::kUnknown;
  if (doubt.kind == DoubtKind::kDependency) {
    if (assumed_.modules.contains(cut(doubt.name, ".").first)) return;
    attempts_.push_back(
        problem(doubt.place, PythonError::kNone,
                {.kind = Fault::Kind::kModuleNotSupplied, .effect = kUnknown, .name = doubt.name}));
  } else if (doubt.kind == DoubtKind::kCondition) {
    ObservedLoad attempt = attempt_of(*python_process_, *doubt.failure);
    attempt.doubt = {LoadDoubt::Kind::kCondition, attempt.source_line};
    attempts_.push_back(std::move(attempt));
  } else if (doubt.kind == DoubtKind::kAbsentVariable) {
    attempts_.push_back(problem(
        doubt.place, PythonError::kNone,
        {.kind = Fault::Kind::kNeedsSettings, .effect = kUnknown, .line = doubt.reason, .name = "KeyError"}));
  } else if (doubt.kind == DoubtKind::kVersionCheck) {
    // It matters when the package's own metadata rules out what is installed.
    for (const UnmetRequirement& unmet : deployment_.unmet_requirements()) {
      if (!unmet.supplied || unmet.wanted_by != deployment_.owner_of(doubt.place.file)) continue;
      const std::string reason =
          fmt::format("{}; it requires {}{}, and {} is installed", doubt.reason, unmet.requirement->name,
                      unmet.requirement->specifier, unmet.supplied->label());
      attempts_.push_back(problem(doubt.place, PythonError::kNone,
                                  {.kind = Fault::Kind::kUndecided, .effect = kUnknown, .detail = reason}));
      break;
    }
  } else if (doubt.kind == DoubtKind::kLibraryName &&
             (has_reported_search_ || doubt_loads_after_unknown_preload(doubt))) {
    return;
  } else if (!doubt.is_about_name() || name_could_matter(doubt)) {
    attempts_.push_back(
        problem(doubt.place, PythonError::kNone,
                {.kind = Fault::Kind::kUndecided, .effect = kUnknown, .detail = doubt.reason}));
    if (doubt.kind == DoubtKind::kRaise && deployment_.program())
      attempts_.back().fixes = {fix::on_target("provide what it looks for, unless the deployment does")};
    if (doubt.kind == DoubtKind::kWithheldVariable)
      attempts_.back().fixes = {fix::in_request("pass the variable's value with --env NAME=VALUE")};
  }
}

void simulate_imports(const PythonStart& start, Observations& observed) {
  const Strings& modules = start.options.modules;
  for (const std::string& module : modules) {
    if (contains(split(module, ".:"), "") || module.find_first_of("/ ") != std::string::npos) {
      fail("--import takes a module's dotted name or MODULE:NAME, not '{}'", module);
    }
  }
  observed.summaries = start.process.shared_summaries();
  observed.summaries->begin_early_walk();
  ImportRun run(start, modules);
  std::vector<ObservedLoad>& attempts = run.attempts();
  if (!attempts.empty() && attempts[0].reach == Reach::kCertain && attempts[0].result.failure() &&
      !attempts[0].through.empty()) {
    const std::string_view culprit = cut(attempts[0].through[0].name, ".").first;
    const auto failing = std::ranges::find_if(
        modules, [&](const std::string& module) { return cut(module, ".").first == culprit; });
    // The one that fails goes first, or else last.
    for (const bool first : {true, false}) {
      if (failing == modules.end()) break;
      Strings order = modules;
      order.erase(order.begin() + (failing - modules.begin()));
      order.insert(first ? order.begin() : order.end(), *failing);
      if (order == modules) continue;
      PythonProcess reordered(start.deployment, start.process, start.options, {.all_unseen = true});
      if (first_failure(reordered, order)) continue;
      attempts[0].fixes.emplace_back(
          fix::ReorderImports{first ? *failing : order[order.size() - 2], first ? order[1] : *failing});
      break;
    }
  }
  if (run.fatal_causes().empty()) {
    add_failing_plug_ins(start.deployment, run.python_process(), attempts);
    add_back_ends(start.deployment, run.python_process(), modules, attempts);
    add_neighbouring_plug_ins(start.deployment, run.python_process().process(), attempts);
  }
  add_failing_noted_libraries(start.deployment, run.python_process().process(), attempts);
  std::ranges::move(attempts, std::back_inserter(observed.loads));
  observed.written = run.written();
  observed.together = run.python_process().process().loader().loaded_files();
}

}  // namespace hostfit
