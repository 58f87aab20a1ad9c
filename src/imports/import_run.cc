#include "imports/import_run.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/path.h"

namespace hostfit {
namespace {

constexpr int kRounds = 6;

using FailureKind = python::Failure::Kind;
using DoubtKind = python::Doubt::Kind;

// The extension module itself is left out, since its file follows.
Strings chain_of(const python::Place& place, bool ends_in_extension) {
  Strings through = place.through;
  if (ends_in_extension && through.size() > 1) through.pop_back();
  if (!through.empty()) through.front().insert(0, "import ");
  return through;
}

std::string line_of(const python::Place& place) {
  return place.file.empty() ? "" : fmt::format("{}:{}", normal_path(place.file), place.line);
}

Attempt load_attempt(const PythonProcess::Record& record, const python::Place& place) {
  return {.path = record.name,
          .through = chain_of(place, record.is_extension),
          .exception = record.is_extension ? "ImportError" : "OSError",
          .source_line = line_of(place),
          .result = record.result};
}

Attempt problem(const python::Place& place, std::string exception, Fault fault) {
  if (fault.requester.path.empty()) fault.requester.path = place.file;
  return {.path = fault.requester.path,
          .through = chain_of(place, false),
          .exception = std::move(exception),
          .source_line = line_of(place),
          .result = {.faults = {std::move(fault)}}};
}

// The file that was asked for is not there.
bool is_plain_miss(const LoadResult& result) {
  return !result.resolutions.empty() && result.resolutions.front().path.empty() &&
         result.faults.front().kind != Fault::Kind::kLibraryInvalid &&
         result.faults.front().kind != Fault::Kind::kWrongArchitecture;
}

// Compiled code may import the module whose load fails, but the package's own source is ready to do without
// it.
bool is_tolerated(const PythonProcess& session, const python::Doubt& doubt,
                  const std::vector<python::Load>& loads) {
  const Strings& through = doubt.place.through;
  if (!doubt.failure || doubt.failure->kind != FailureKind::kLoad || through.size() < 2) return false;
  const auto is_load_of = [&](const python::Load& load, const std::string& module) {
    return session.record(load.attempt).is_extension && load.place.through.back() == module;
  };
  return std::ranges::any_of(
             loads,
             [&](const python::Load& load) { return is_load_of(load, through[through.size() - 2]); }) &&
         std::ranges::any_of(loads, [&](const python::Load& load) {
           return load.certain && load.guarded && is_load_of(load, through.back());
         });
}

bool imports_cleanly(const PythonStart& start, const Strings& modules) {
  PythonProcess session(start.deployment, start.process, start.memo, {.all_unseen = true});
  return std::ranges::none_of(
      modules, [&](const std::string& module) { return session.import(module).failure.has_value(); });
}

}  // namespace

bool is_mended_by_preload(const Deployment& deployment, const LoadResult& result) {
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

Attempt attempt_of(const PythonProcess& session, const python::Failure& failure) {
  using enum Fault::Kind;
  const python::Place& place = failure.place;
  const std::string exception =
      failure.message.starts_with("No module") ? "ModuleNotFoundError" : "ImportError";
  switch (failure.kind) {
    case FailureKind::kLoad: return load_attempt(session.record(failure.attempt), place);
    case FailureKind::kSymbol: {
      const size_t handle = session.record(failure.attempt).result.handle;
      return problem(place, "AttributeError",
                     {.kind = kFunctionMissing,
                      .line = failure.message,
                      .provider = session.process().loader().loaded_files()[handle],
                      .symbols = {failure.name}});
    }
    case FailureKind::kLibrary:
      return problem(place, "", {.kind = kLibraryMissing, .name = fmt::format("lib{}.so", failure.name)});
    case FailureKind::kOtherPython:
      return problem(place, exception,
                     {.kind = kSuffixMismatch,
                      .line = failure.message,
                      .requester = {failure.file},
                      .detail = session.process().extension_suffixes().front(),
                      .chain = {failure.file}});
    default:
      return problem(place, exception,
                     {.kind = kModuleMissing, .line = failure.message, .name = failure.name});
  }
}

ImportRun::ImportRun(const PythonStart& start, const Strings& modules) : deployment_(start.deployment) {
  python::Outcome all;
  for (int round = 1; round == 1 || all.failure; ++round) {
    mended_.all_unseen = round > kRounds / 2;
    session_ = std::make_unique<PythonProcess>(start.deployment, start.process, start.memo, mended_);
    if (!start.guesses_native_imports) session_->stop_guessing_native_imports();
    all = {};
    for (size_t index = 0; index < modules.size() && !all.failure; ++index) {
      python::Outcome outcome = session_->import(modules[index]);
      all.failure = std::move(outcome.failure);
      std::ranges::move(outcome.loads, std::back_inserter(all.loads));
      std::ranges::move(outcome.doubts, std::back_inserter(all.doubts));
      guarded_modules_.insert(outcome.failed_modules.begin(), outcome.failed_modules.end());
    }
    stuck_ = all.failure && (!mend(*all.failure, all.loads) || round == kRounds);
    if (stuck_) break;
  }
  add_loads(all.loads);
  for (const python::Doubt& doubt : all.doubts) {
    if (!is_tolerated(*session_, doubt, all.loads)) add_doubt(doubt);
  }
}

// Records a failure. Gives whether the next round can get past it.
bool ImportRun::mend(const python::Failure& failure, const std::vector<python::Load>& loads) {
  const auto mend_load = [&](size_t attempt, const python::Place& place) {
    const PythonProcess::Record& record = session_->record(attempt);
    attempts_.push_back(load_attempt(record, place));
    return mended_.causes.insert(cause_of(*obstacle(record.result))).second;
  };
  // The failure may only be the consequence of taking an unseen load to fail.
  const auto is_unseen = [&](size_t attempt) {
    const PythonProcess::Record& record = session_->record(attempt);
    return !record.mended && record.result.unknown() && !record.result.failure();
  };
  if (failure.kind != FailureKind::kLoad || !is_unseen(failure.attempt)) {
    const auto earlier = std::find_if(loads.rbegin(), loads.rend(),
                                      [&](const python::Load& load) { return is_unseen(load.attempt); });
    if (earlier != loads.rend()) return mend_load(earlier->attempt, earlier->place);
  }
  if (failure.kind == FailureKind::kLoad) return mend_load(failure.attempt, failure.place);
  attempts_.push_back(attempt_of(*session_, failure));
  return failure.kind == FailureKind::kModule && !has_text(failure.name, ".") &&
         !failure.place.file.empty() && mended_.modules.insert(failure.name).second;
}

void ImportRun::add_loads(const std::vector<python::Load>& loads) {
  std::set<std::string> listed;
  for (const Attempt& attempt : attempts_) listed.insert(attempt.path);
  std::set<std::string> loaded;
  std::set<std::string> fruitful_lines;
  for (const python::Load& load : loads) {
    const PythonProcess::Record& record = session_->record(load.attempt);
    if (obstacle(record.result)) continue;
    loaded.insert(record.name);
    fruitful_lines.insert(line_of(load.place));
  }
  for (const python::Load& load : loads) {
    const PythonProcess::Record& record = session_->record(load.attempt);
    Attempt attempt = load_attempt(record, load.place);
    // A handler does not help a file that loads and then crashes, or has no code for the GPU.
    attempt.mandatory = load.certain;
    attempt.is_guarded = load.guarded;
    if (obstacle(record.result)) {
      // A retry that worked, or a search along a list of places, loses nothing.
      const bool searching = is_plain_miss(record.result) &&
                             (has_text(record.name, "/") || fruitful_lines.contains(attempt.source_line));
      if (loaded.contains(record.name) || searching || !listed.insert(record.name).second) continue;
      attempt.mandatory = record.mended && ((load.certain && !load.guarded) ||
                                            mended_.causes.contains(cause_of(*obstacle(record.result))));
    }
    if (!attempt.mandatory) {
      attempt.lost = record.is_extension ? "the module " + load.place.through.back()
                                         : fmt::format("what uses {}", base_name(record.name));
    }
    attempts_.push_back(std::move(attempt));
  }
}

// A name that is not known matters when it may be that of a file which does not load.
bool ImportRun::name_could_matter(const python::Doubt& doubt) const {
  const bool is_module = doubt.kind == DoubtKind::kModuleName;
  if (is_module && doubt.guarded) return false;
  const auto site = std::ranges::find_if(deployment_.site_packages(), [&](const std::string& folder) {
    return is_within(doubt.place.file, folder);
  });
  if (site == deployment_.site_packages().end()) return !is_module && !doubt.guarded;
  const std::string package =
      join_path(*site, cut(cut(path_below(doubt.place.file, *site), "/").first, ".").first);
  std::set<const ObjectFacts*> loaded;
  for (const LoadedFile& file : session_->process().loader().loaded_files()) loaded.insert(file.facts.get());

  bool has_candidate = false;
  for (const InstalledFile& file : deployment_.native_files()) {
    const bool fits = file.kind == (is_module ? NativeFile::Kind::kExtension : NativeFile::Kind::kLibrary);
    if (!fits || !(is_within(file.path, package) || is_within(file.path, package + ".libs"))) continue;
    has_candidate = true;
    if (!loaded.contains(file.facts.get()) && obstacle(session_->try_load(file))) return true;
  }
  return !has_candidate && !is_module && !doubt.guarded;
}

// The library whose name is not known may be just what a later load lacks.
bool ImportRun::excuse_by_unknown_preload(const python::Doubt& doubt) {
  bool excused = false;
  for (Attempt& attempt : attempts_) {
    if (!attempt.mandatory || !attempt.result.failure() || !is_mended_by_preload(deployment_, attempt.result))
      continue;
    attempt.doubt =
        fmt::format("{} opens a library whose name could not be worked out, and which may supply this",
                    line_of(doubt.place));
    excused = true;
  }
  return excused;
}

void ImportRun::add_doubt(const python::Doubt& doubt) {
  constexpr Fault::Effect kUnknown = Fault::Effect::kUnknown;
  if (doubt.kind == DoubtKind::kDependency) {
    if (mended_.modules.contains(cut(doubt.name, ".").first)) return;
    attempts_.push_back(problem(
        doubt.place, "", {.kind = Fault::Kind::kModuleNotSupplied, .effect = kUnknown, .name = doubt.name}));
  } else if (doubt.kind == DoubtKind::kCondition) {
    Attempt attempt = attempt_of(*session_, *doubt.failure);
    attempt.doubt =
        fmt::format("{} loads it under a condition that hostfit cannot decide", attempt.source_line);
    attempts_.push_back(std::move(attempt));
  } else if (doubt.kind == DoubtKind::kLibraryName && excuse_by_unknown_preload(doubt)) {
    return;
  } else if (!doubt.is_about_name() || name_could_matter(doubt)) {
    attempts_.push_back(problem(
        doubt.place, "", {.kind = Fault::Kind::kUndecided, .effect = kUnknown, .detail = doubt.reason}));
  }
}

void simulate_imports(const PythonStart& start, const Strings& modules, Simulation& simulation) {
  for (const std::string& module : modules) {
    if (contains(split(module, "."), "") || module.find_first_of("/ ") != std::string::npos) {
      fail("--import takes a module's dotted name, not '{}'", module);
    }
  }
  ImportRun run(start, modules);
  std::vector<Attempt>& attempts = run.attempts();
  if (!attempts.empty() && attempts[0].mandatory && attempts[0].result.failure() &&
      !attempts[0].through.empty()) {
    const std::string_view culprit = cut(cut(attempts[0].through[0], " ").second, ".").first;
    const auto failing = std::ranges::find_if(
        modules, [&](const std::string& module) { return cut(module, ".").first == culprit; });
    // The one that fails goes first, or else last.
    for (const bool first : {true, false}) {
      if (failing == modules.end()) break;
      Strings order = modules;
      order.erase(order.begin() + (failing - modules.begin()));
      order.insert(first ? order.begin() : order.end(), *failing);
      if (order == modules || !imports_cleanly(start, order)) continue;
      attempts[0].fixes.push_back(fmt::format("change the order of the imports: import {} before {}",
                                              first ? *failing : order[order.size() - 2],
                                              first ? order[1] : *failing));
      break;
    }
  }
  std::ranges::move(attempts, std::back_inserter(simulation.attempts));
  simulation.together = run.session().process().loader().loaded_files();
}

}  // namespace hostfit
