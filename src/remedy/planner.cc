#include "remedy/planner.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "packaging/requirement.h"

namespace hostfit {
namespace {

using StepKind = FixStep::Kind;

constexpr int kMostProblems = 60, kReleasesTried = 8;

// A diagnostic that keeps the check from passing.
struct Problem {
  Diagnostic diagnostic;
  std::string target;
  std::string library_path;
  PathDisplay paths;

  using Key = std::pair<std::string, Diagnostic::Identity>;
  Key key() const { return {target, diagnostic.identity()}; }
};

std::vector<Problem> problems_in(const Assessments& results) {
  std::vector<Problem> problems;
  for (const Assessment& result : results) {
    for (const Diagnostic& diagnostic : result.diagnostics) {
      if (diagnostic.severity < Severity::kWarning)
        problems.push_back(
            {diagnostic, result.target.name, result.library_path, result.paths.value_or(PathDisplay())});
    }
  }
  return problems;
}

bool is_installable(const Problem& problem) {
  return problem.diagnostic.installable && !problem.diagnostic.installable->package.empty();
}

bool asks_for_other(const Problem& problem, const std::string& project) {
  return std::ranges::any_of(problem.diagnostic.fixes, [&](const Fix& each) {
    const auto* wanted = std::get_if<fix::InstallRequirement>(&each);
    return wanted != nullptr && !wanted->specifier.empty() && wanted->project != project;
  });
}

// The oldest that any target has, since a pin must serve them all. An installed release may be listed before
// the wheel that replaces it.
std::optional<ProjectVersion> version_of(const std::string& project, const Assessments& results,
                                         std::string_view specifier, std::string* text = nullptr) {
  std::optional<ProjectVersion> oldest;
  for (const Assessment& result : results) {
    for (const PackageVerdict& package : result.packages) {
      const auto version = parse_project_version(trim(package.version, "="));
      if (normal_project_name(package.name) != project || !version ||
          !version_satisfies(trim(package.version, "="), specifier) || (oldest && *oldest < *version))
        continue;
      oldest = version;
      if (text != nullptr) *text = trim(package.version, "=");
    }
  }
  return oldest;
}

// Below its series: releases of one series are built alike.
std::string older_series(const ProjectVersion& version) {
  return fmt::format("<{}.{}", version.release[0], version.release.size() > 1 ? version.release[1] : 0);
}

// For what no step has ended.
PlannedStep advice_for(const Problem& problem) {
  for (const Fix& each : problem.diagnostic.fixes) {
    const auto* runtime = std::get_if<fix::UpgradeCppRuntime>(&each);
    if (runtime != nullptr && runtime->is_from_conda)
      return {StepKind::kSystemPackages, each, problem.paths, false};
  }
  const Fix& first = problem.diagnostic.fixes.front();
  const auto* advice = std::get_if<fix::Advice>(&first);
  const StepKind kind = std::holds_alternative<fix::InstallLibrary>(first)       ? StepKind::kSystemPackages
                        : std::holds_alternative<fix::InstallRequirement>(first) ? StepKind::kPin
                        : advice == nullptr                                      ? StepKind::kTarget
                        : advice->kind == fix::Advice::Kind::kRebuild            ? StepKind::kRebuild
                        : advice->kind == fix::Advice::Kind::kOtherBuild         ? StepKind::kPin
                                                                                 : StepKind::kTarget;
  return {kind, first, problem.paths, false};
}

class Planner {
 public:
  Planner(Assessments& results, const Strings& imports, const PlanTrial& trial)
      : results_(results), trial_(trial), changes_{.imports = imports} {}

  std::vector<PlannedStep> plan() {
    std::set<Problem::Key> met;
    for (int round = 0; round < kMostProblems; ++round) {
      const std::vector<Problem> problems = problems_in(results_);
      const auto next =
          std::ranges::find_if(problems, [&](const Problem& each) { return met.insert(each.key()).second; });
      if (next == problems.end()) break;
      const auto& fixes = next->diagnostic.fixes;
      const auto apply = [&](const Fix& each) { return try_setting(*next, each); };

      // The smallest change goes first.
      if (try_installing(*next) || std::ranges::any_of(fixes, apply) || try_pins(*next)) continue;
      for (const Fix& each : fixes) {
        if (try_other_machine(*next, each)) break;
      }
    }
    drop_needless_libraries();
    std::map<fix::PackageManager, Strings> packages_by_manager;
    for (const fix::InstallLibrary& library : libraries_) {
      if (contains(changes_.libraries, library.installed_soname)) {
        add_once(packages_by_manager[*library.manager], library.package);
        if (!library.companion.empty()) add_once(packages_by_manager[*library.manager], library.companion);
      }
    }
    std::vector<PlannedStep> steps;
    steps.reserve(packages_by_manager.size() + changes_.pins.size() + steps_.size());
    for (const auto& [manager, packages] : packages_by_manager)
      steps.push_back({StepKind::kSystemPackages, PlannedStep::Packages{manager, packages}});
    for (const auto& [project, specifier] : changes_.pins)
      steps.push_back(
          {StepKind::kPin, PlannedStep::Pin{project, specifier, replaced_by_[project], index_of(project)}});
    std::ranges::move(steps_, std::back_inserter(steps));
    for (const Problem& problem : problems_in(results_)) {
      if (!problem.diagnostic.fixes.empty()) steps.push_back(advice_for(problem));
    }
    return steps;
  }

 private:
  std::string index_of(const std::string& project) const {
    for (const Assessment& result : results_) {
      if (const auto index = result.indexes.find(project); index != result.indexes.end())
        return index->second;
    }
    return "";
  }

  // Keeps the changes if they end the problem.
  bool adopt(const PlannedChanges& changes, const Problem& problem) {
    auto results = trial_(changes);
    if (!results || std::ranges::count(problems_in(*results), problem.key(), &Problem::key) != 0)
      return false;
    changes_ = changes;
    results_ = std::move(*results);
    return true;
  }

  bool try_installing(const Problem& problem) {
    if (!is_installable(problem)) return false;
    const fix::InstallLibrary& library = *problem.diagnostic.installable;
    PlannedChanges changes = changes_;
    add_once(changes.libraries, library.installed_soname);
    const std::vector<Problem> before = problems_in(results_);
    if (!adopt(changes, problem)) return false;
    // Other targets may lack it too, and call it otherwise.
    for (const Problem& other : before) {
      if (is_installable(other) && other.diagnostic.installable->installed_soname == library.installed_soname)
        libraries_.push_back(*other.diagnostic.installable);
    }

    return true;
  }

  // A later step may have chosen another back end, or a release that does without the library.
  void drop_needless_libraries() {
    if (changes_.libraries.size() + changes_.pins.size() < 2) return;
    for (const std::string& soname : Strings(changes_.libraries)) {
      PlannedChanges changes = changes_;
      std::erase(changes.libraries, soname);
      auto results = trial_(changes);
      if (!results || !problems_in(*results).empty()) continue;
      changes_ = changes;
      results_ = std::move(*results);
    }
  }

  bool try_variable(const Problem& problem, const std::string& name, const std::string& value,
                    const Fix& reason) {
    PlannedChanges changes = changes_;
    changes.variables[name] = value;
    if (!adopt(changes, problem)) return false;
    steps_.push_back({StepKind::kEnvironment, PlannedStep::Setting{name, value, reason}, problem.paths});
    return true;
  }

  bool try_setting(const Problem& problem, const Fix& wanted) {
    std::vector<std::string_view> folders = words(problem.library_path, ":");
    if (const auto* added = std::get_if<fix::AddSearchFolder>(&wanted);
        added != nullptr && added->place != fix::AddSearchFolder::Place::kSystemCache) {
      folders.insert(folders.begin(), added->folder);
      return try_variable(problem, "LD_LIBRARY_PATH", join(folders, ":"), wanted);
    }
    if (const auto* copy = std::get_if<fix::AvoidCopy>(&wanted)) {
      const auto is_its_folder = [&](std::string_view folder) {
        return normal_path(folder) == parent_path(copy->path);
      };
      return std::erase_if(folders, is_its_folder) != 0 &&
             try_variable(problem, "LD_LIBRARY_PATH", join(folders, ":"), wanted);
    }
    if (const auto* variable = std::get_if<fix::SetVariable>(&wanted))
      return try_variable(problem, variable->name, variable->value.value_or(""), wanted);
    if (const auto* preload = std::get_if<fix::Preload>(&wanted))
      return try_variable(problem, "LD_PRELOAD", preload->path, wanted);
    const auto* order = std::get_if<fix::ReorderImports>(&wanted);
    if (order == nullptr) return false;
    PlannedChanges changes = changes_;
    std::erase(changes.imports, order->first);
    changes.imports.insert(std::ranges::find(changes.imports, order->second), order->first);
    if (!adopt(changes, problem)) return false;
    steps_.push_back({StepKind::kImportOrder, wanted});
    return true;
  }

  bool try_other_machine(const Problem& problem, const Fix& wanted) {
    const auto* driver = std::get_if<fix::UpgradeDriver>(&wanted);
    const auto* release = std::get_if<fix::UseRelease>(&wanted);
    PlannedChanges changes = changes_;
    if (driver != nullptr) changes.driver = driver->version;
    if (release != nullptr) changes.releases[problem.target] = release->name;
    if ((release == nullptr && (driver == nullptr || driver->version.empty())) || !adopt(changes, problem))
      return false;
    steps_.push_back({driver != nullptr ? StepKind::kDriver : StepKind::kTarget, wanted});
    return true;
  }

  // A library of the system that the new release needs, or a release of another project, is left to a later
  // step.
  bool is_mended(const Problem& problem, const std::string& project, const Assessments& results) const {
    const std::vector<Problem> before = problems_in(results_);
    return std::ranges::none_of(problems_in(results), [&](const Problem& each) {
      const bool is_new = std::ranges::count(before, each.key(), &Problem::key) == 0;
      const bool is_its = each.diagnostic.owners.empty() ? is_new : contains(each.diagnostic.owners, project);
      return each.key() == problem.key() ||
             (is_its && !is_installable(each) && !(is_new && asks_for_other(each, project)));
    });
  }

  // The newest release within the specifier that loads on every target, one series after another.
  bool try_releases(const Problem& problem, const std::string& project, const std::string& range,
                    std::string bound, const std::string& replaced = "") {
    PlannedChanges changes = changes_;
    if (!replaced.empty()) changes.removed.push_back(replaced);
    for (int tried = 0; tried < kReleasesTried; ++tried) {
      const std::string specifier = std::string(trim(fmt::format("{},{}", range, bound), ","));
      changes.pins[project] = specifier;
      std::string text;
      auto results = trial_(changes);
      const auto version = results ? version_of(project, *results, specifier, &text) : std::nullopt;
      if (!version) return false;
      changes.pins[project] = "==" + text;
      // The exact pin is what will be printed, so that is what must pass.
      if (is_mended(problem, project, *results)) results = trial_(changes);
      if (results && is_mended(problem, project, *results)) {
        changes_ = changes;
        results_ = std::move(*results);
        if (!replaced.empty()) replaced_by_[project] = replaced;
        return true;
      }
      // A sibling is only worth having as it is today.
      if (!replaced.empty()) break;
      bound = older_series(*version);
    }
    return false;
  }

  bool try_pins(const Problem& problem) {
    for (const Fix& each : problem.diagnostic.fixes) {
      const auto* wanted = std::get_if<fix::InstallRequirement>(&each);
      if (wanted != nullptr && try_releases(problem, wanted->project, wanted->specifier, "")) return true;
      const auto* build = std::get_if<fix::UseSibling>(&each);
      if (build != nullptr && try_releases(problem, build->sibling, "", "", build->project)) return true;
    }
    // Whoever is told to rebuild a file is its author, and wants no other release.
    const auto is_for_author = [](const Fix& each) {
      return std::holds_alternative<fix::Advice>(each) &&
             std::get<fix::Advice>(each).kind == fix::Advice::Kind::kRebuild;
    };
    if (std::ranges::any_of(problem.diagnostic.fixes, is_for_author)) return false;
    bool has_pinned = false;
    for (const std::string& project : problem.diagnostic.owners) {
      std::string text;
      Problem own = problem;
      // The others' files may go on failing for the same cause.
      if (project != problem.diagnostic.owners.back()) own.target.clear();
      // The release that matches another package may be a newer one.
      const bool is_known = version_of(project, results_, "", &text).has_value() &&
                            std::ranges::none_of(problem.diagnostic.fixes, [](const Fix& each) {
                              return std::holds_alternative<fix::MatchVersion>(each);
                            });
      if (!searched_.insert(project).second) continue;
      // A release that has no wheel may be older than the target's Python.
      const bool lacks_wheel = problem.diagnostic.stage == Stage::kInstall && is_known;
      has_pinned |= (lacks_wheel && try_releases(own, project, ">" + text, "")) ||
                    try_releases(own, project, "", is_known ? "<" + text : "");
    }
    return has_pinned;
  }

  Assessments& results_;
  const PlanTrial& trial_;
  PlannedChanges changes_;
  std::vector<fix::InstallLibrary> libraries_;
  std::vector<PlannedStep> steps_;
  std::set<std::string> searched_;
  std::map<std::string, std::string> replaced_by_;  // the project that each sibling stands in for
};

}  // namespace

std::vector<PlannedStep> plan_steps(Assessments& results, const Strings& imports, const PlanTrial& trial) {
  return Planner(results, imports, trial).plan();
}

}  // namespace hostfit
