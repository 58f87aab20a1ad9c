#include "remedy/planner.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "packaging/requirement.h"
#include "remedy/problems.h"
#include "remedy/requirement_homes.h"
#include "remedy/steps.h"

namespace hostfit {
namespace {

constexpr int kMostProblems = 60, kMostLibraryRounds = 16, kReleasesTried = 8;

bool asks_for_other(const Diagnostic& diagnostic, const std::string& project) {
  const auto* wanted = first_fix<fix::InstallRequirement>(diagnostic);
  return wanted != nullptr && !wanted->specifier.empty() && wanted->project != project;
}

// The oldest that any target has, since a pin must serve them all. An installed release may be listed before
// the wheel that replaces it. Empty when none has one.
std::string version_of(const std::string& project, const Assessments& results, std::string_view specifier) {
  std::string oldest;
  for (const Assessment& result : results) {
    for (const PackageVerdict& package : result.packages) {
      const std::string_view version = trim(package.version, "=");
      if (normal_project_name(package.name) == project && parse_project_version(version) &&
          version_satisfies(version, specifier) &&
          (oldest.empty() || parse_project_version(version) <= parse_project_version(oldest)))
        oldest = version;
    }
  }
  return oldest;
}

// Below its series: releases of one series are built alike.
std::string older_series(const ProjectVersion& version) {
  return fmt::format("<{}.{}", version.release[0], version.release.size() > 1 ? version.release[1] : 0);
}

// Code that catches the error of a library and then gives up leaves only a warning about that library.
bool may_lie_behind(const Diagnostic& warning, const Diagnostic& failure) {
  return warning.rule == "preload-ignored" ||
         (!failure.installable && failure.stage != Stage::kInstall &&
          std::ranges::find_first_of(warning.owners, failure.owners) != warning.owners.end());
}

// Adds the packages for all libraries that are missed. Gives whether any is new.
bool add_libraries(const Assessments& results, const Diagnostic& failure, PlannedChanges& changes) {
  bool has_new = false;
  for (const Assessment& result : results) {
    for (const Diagnostic& each : result.diagnostics) {
      if (!Problem{&result, &each}.is_installable() ||
          (each.severity >= Severity::kWarning && !may_lie_behind(each, failure)))
        continue;
      auto& libraries = changes.targets[result.target.name].libraries;
      if (std::ranges::count(libraries, each.installable->installed_soname,
                             &fix::InstallLibrary::installed_soname) != 0)
        continue;
      libraries.push_back(*each.installable);
      has_new = true;
    }
  }
  return has_new;
}

// The variable that a fix sets, with its new value.
std::optional<std::pair<std::string, std::string>> variable_for(const Fix& wanted, const Assessment& result) {
  std::vector<std::string_view> folders = words(result.library_path, ":");
  if (const auto* added = std::get_if<fix::AddSearchFolder>(&wanted);
      added != nullptr && added->place != fix::AddSearchFolder::Place::kSystemCache) {
    std::erase(folders, added->folder);
    folders.insert(folders.begin(), added->folder);
    return {{"LD_LIBRARY_PATH", join(folders, ":")}};
  }
  if (const auto* copy = std::get_if<fix::AvoidCopy>(&wanted)) {
    const auto is_its = [&](std::string_view folder) {
      return normal_path(folder) == parent_path(copy->path);
    };
    if (std::erase_if(folders, is_its) != 0) return {{"LD_LIBRARY_PATH", join(folders, ":")}};
  }
  if (const auto* variable = std::get_if<fix::SetVariable>(&wanted))
    return {{variable->name, variable->value.value_or("")}};
  if (const auto* preload = std::get_if<fix::Preload>(&wanted))
    return {{"LD_PRELOAD", result.preloads + (result.preloads.empty() ? "" : ":") + preload->path}};
  return std::nullopt;
}

class Planner {
 public:
  Planner(Assessments& results, const Strings& imports, const PlanTrial& trial)
      : results_(results), trial_(trial), imports_(imports), changes_{.imports = imports} {}

  std::vector<PlannedStep> plan(PlannedChanges* taken) {
    const Assessments before = results_;
    std::set<Problem::Key> met;
    for (int round = 0; round < kMostProblems; ++round) {
      // A step replaces the results.
      const Assessments present = results_;
      const std::vector<Problem> problems = problems_in(present);
      const auto next =
          std::ranges::find_if(problems, [&](const Problem& each) { return met.insert(each.key()).second; });
      if (next == problems.end()) break;
      const auto by_setting = [&](const Fix& each) {
        return try_variable(*next, each) || try_order(*next, each);
      };
      const auto by_machine = [&](const Fix& each) { return try_other_machine(*next, each); };

      // The smallest change goes first.
      const Fixes& fixes = next->diagnostic->fixes;
      if (try_installing(*next) || std::ranges::any_of(fixes, by_setting) || try_pins(*next) ||
          std::ranges::any_of(fixes, by_machine))
        ++changes_made_;
    }
    drop_needless_changes();
    if (taken != nullptr) *taken = changes_;
    return steps_of(changes_, notes_, before, results_);
  }

 private:
  void keep(PlannedChanges changes, Assessments results) {
    changes_ = std::move(changes);
    results_ = std::move(results);
  }

  // That hides a problem of the same target, and does not end it.
  bool stops_installing(const Assessments& results) const {
    return std::ranges::any_of(problems_in(results), [&](const Problem& each) {
      return each.diagnostic->stage == Stage::kInstall && !has_problem(results_, each.key()) &&
             std::ranges::count(problems_in(results_), each.target(), &Problem::target) != 0;
    });
  }

  // Keeps the changes if they end the problem, at once or with the libraries that are then missed: code that
  // seeks several fails in one way until it has them all.
  bool adopt(PlannedChanges changes, const Problem& problem) {
    for (int round = 0; round < kMostLibraryRounds; ++round) {
      auto results = trial_(changes);
      if (!results || stops_installing(*results)) break;
      if (!has_problem(*results, problem.key())) {
        keep(std::move(changes), std::move(*results));
        return true;
      }
      if (!add_libraries(*results, *problem.diagnostic, changes)) break;
    }
    return false;
  }

  bool try_installing(const Problem& problem) {
    PlannedChanges changes = changes_;
    const auto is_behind = [&](const Diagnostic& each) {
      return each.severity == Severity::kWarning && each.installable &&
             may_lie_behind(each, *problem.diagnostic);
    };
    if (!problem.is_installable() && std::ranges::none_of(problem.result->diagnostics, is_behind))
      return false;
    if (add_libraries(results_, *problem.diagnostic, changes) && adopt(changes, problem)) return true;
    if (problem.is_installable()) notes_.vain_packages.insert(problem.diagnostic->installable->package);
    return false;
  }

  // The same problem on each target, with its fix that stands where `wanted` does.
  std::vector<std::pair<Problem, const Fix*>> alike(const Problem& problem, const Fix& wanted) const {
    const size_t place = &wanted - problem.diagnostic->fixes.data();
    std::vector<std::pair<Problem, const Fix*>> all;
    for (const Problem& other : problems_in(results_)) {
      const Fixes& fixes = other.diagnostic->fixes;
      if (other.key().second == problem.key().second && place < fixes.size() &&
          fixes[place].index() == wanted.index())
        all.emplace_back(other, &fixes[place]);
    }
    return all;
  }

  bool try_variable(const Problem& problem, const Fix& wanted) {
    if (!variable_for(wanted, *problem.result)) return false;
    PlannedChanges changes = changes_;
    auto variables = notes_.variables;
    for (const auto& [other, fix] : alike(problem, wanted)) {
      const auto variable = variable_for(*fix, *other.result);
      if (!variable) continue;
      std::string& value = changes.targets[other.target()].variables[variable->first];
      PlanNotes::OfVariable& note = variables[{other.target(), variable->first}];
      if (value != variable->second || note.reasons.empty()) note.reasons.push_back(*fix);
      note.paths = other.result->paths.value_or(PathDisplay());
      value = variable->second;
    }
    if (!adopt(changes, problem)) return false;
    notes_.variables = std::move(variables);
    return true;
  }

  bool try_order(const Problem& problem, const Fix& wanted) {
    const auto* order = std::get_if<fix::ReorderImports>(&wanted);
    if (order == nullptr) return false;
    PlannedChanges changes = changes_;
    std::erase(changes.imports, order->first);
    changes.imports.insert(std::ranges::find(changes.imports, order->second), order->first);
    if (!adopt(changes, problem)) return false;
    notes_.orders.push_back(*order);
    return true;
  }

  bool try_other_machine(const Problem& problem, const Fix& wanted) {
    PlannedChanges changes = changes_;
    if (const auto* release = std::get_if<fix::UseRelease>(&wanted)) {
      changes.releases[problem.target()] = release->name;
      return adopt(changes, problem);
    }
    const auto* driver = std::get_if<fix::UpgradeDriver>(&wanted);
    if (driver == nullptr || driver->version.empty()) return false;
    for (const auto& [other, fix] : alike(problem, wanted))
      changes.targets[other.target()].driver = std::get<fix::UpgradeDriver>(*fix).version;
    return adopt(changes, problem);
  }

  // A library of the system that the new release needs, or a release of another project, is left to a later
  // step.
  bool is_mended(const Problem::Key& key, const std::string& project, const Assessments& results) const {
    const bool lacks_other = std::ranges::any_of(problems_in(results), [&](const Problem& each) {
      const Strings& owners = each.diagnostic->owners;
      return each.diagnostic->stage == Stage::kInstall && !owners.empty() && !contains(owners, project);
    });
    return std::ranges::none_of(problems_in(results), [&](const Problem& each) {
      if (lacks_other && each.diagnostic->rule == "module-not-supplied" && each.key() != key) return false;
      const bool is_new = !has_problem(results_, each.key());
      const Strings& owners = each.diagnostic->owners;
      const bool is_its = owners.empty() ? is_new : contains(owners, project);
      return each.key() == key ||
             (is_its && !each.is_installable() && !(is_new && asks_for_other(*each.diagnostic, project)));
    });
  }

  // The newest release within the pin's range that loads on every target, one series after another.
  bool try_releases(const Problem::Key& key, ProjectPin pin, std::string bound = "") {
    PlannedChanges changes = changes_;
    const std::string range = pin.specifier;
    const auto earlier = changes.pins.find(pin.project);
    pin.is_new = earlier != changes.pins.end() ? earlier->second.is_new
                                               : version_of(pin.project, results_, "").empty();
    if (earlier != changes.pins.end() && pin.replaced.empty()) pin.replaced = earlier->second.replaced;
    const auto trial_with = [&](std::string_view specifier) {
      pin.specifier = trim(specifier, ",");
      changes.pins[pin.project] = pin;
      return trial_(changes);
    };
    for (int tried = 0; tried < kReleasesTried; ++tried) {
      auto results = trial_with(fmt::format("{},{}", range, bound));
      const std::string version = results ? version_of(pin.project, *results, pin.specifier) : "";
      if (version.empty()) return false;
      // The exact pin is what will be printed, so that is what must pass.
      if (is_mended(key, pin.project, *results)) results = trial_with("==" + version);
      if (results && is_mended(key, pin.project, *results)) {
        keep(std::move(changes), std::move(*results));
        return true;
      }
      // A sibling is only worth having as it is today.
      if (!pin.replaced.empty()) break;
      bound = older_series(*parse_project_version(version));
    }
    return false;
  }

  bool try_named_project(const Problem& problem, const Fix& each) {
    if (const auto* build = std::get_if<fix::UseSibling>(&each))
      return try_releases(problem.key(), {build->sibling, "", build->project});
    if (const auto* module = std::get_if<fix::InstallModule>(&each)) {
      return std::ranges::any_of(cached_sources_of(module->name), [&](const std::string& project) {
        return version_of(project, results_, "").empty() && try_releases(problem.key(), {project});
      });
    }
    const auto* wanted = std::get_if<fix::InstallRequirement>(&each);
    if (wanted == nullptr || !try_releases(problem.key(), {wanted->project, wanted->specifier})) return false;
    notes_.optional_parts[wanted->project] = wanted->optional_part;
    return true;
  }

  bool try_pins(const Problem& problem) {
    const Diagnostic& diagnostic = *problem.diagnostic;
    if (std::ranges::any_of(diagnostic.fixes,
                            [&](const Fix& each) { return try_named_project(problem, each); }))
      return true;
    // The release is not at fault when its dependencies were left out of the check.
    if (diagnostic.rule == "module-not-supplied") return false;
    // Whoever is told to rebuild a file is its author, and wants no other release.
    const auto is_for_author = [](const Fix& each) {
      return std::holds_alternative<fix::Advice>(each) &&
             std::get<fix::Advice>(each).kind == fix::Advice::Kind::kRebuild;
    };
    if (std::ranges::any_of(diagnostic.fixes, is_for_author)) return false;
    bool has_pinned = false;
    for (const std::string& project : diagnostic.owners) {
      if (!searched_.insert(project).second) continue;
      // The others' files may go on failing for the same cause.
      const Problem::Key key = project == diagnostic.owners.back() ? problem.key() : Problem::Key();
      const std::string version = version_of(project, results_, "");
      has_pinned |= version.empty() ? try_releases(key, {project})
                                    : try_releases(key, {project, ">" + version}) ||
                                          try_releases(key, {project}, "<" + version);
    }
    return has_pinned;
  }

  // Gives whether the plan does as well without what `drop` takes out, and then keeps it so.
  bool try_without(const std::function<void(PlannedChanges&)>& drop) {
    PlannedChanges changes = changes_;
    drop(changes);
    auto results = trial_(changes);
    if (!results || !worse_targets(results_, *results).empty()) return false;
    keep(std::move(changes), std::move(*results));
    return true;
  }

  // Targets do not depend on each other, so one trial tells for them all.
  void try_each_without(const std::function<bool(TargetChanges&)>& drop) {
    PlannedChanges changes = changes_;
    Strings lightened;
    for (auto& [name, own] : changes.targets) {
      if (drop(own)) lightened.push_back(name);
    }
    auto results = lightened.empty() ? std::nullopt : trial_(changes);
    if (!results) return;
    const std::set<std::string> worse = worse_targets(results_, *results);
    if (worse.empty()) return keep(std::move(changes), std::move(*results));
    std::erase_if(lightened, [&](const std::string& name) { return worse.contains(name); });
    if (lightened.empty()) return;
    try_without([&](PlannedChanges& fewer) {
      for (const std::string& name : lightened) drop(fewer.targets[name]);
    });
  }

  // A later step may have chosen another back end or release, and one package may bring another. The gravest
  // changes are the first to go.
  void drop_needless_changes() {
    std::set<std::string> sonames, variables;
    for (const auto& [name, own] : changes_.targets) {
      for (const fix::InstallLibrary& library : own.libraries) sonames.insert(library.installed_soname);
      for (const auto& [variable, value] : own.variables) variables.insert(variable);
    }
    if (changes_made_ < 2 && changes_.targets.size() < 2 &&
        sonames.size() + variables.size() + changes_.pins.size() + notes_.orders.size() < 2)
      return;
    try_each_without([](TargetChanges& own) { return !std::exchange(own.driver, "").empty(); });
    for (const auto& each : std::map(changes_.pins))
      try_without([&](PlannedChanges& fewer) { fewer.pins.erase(each.first); });
    if (!notes_.orders.empty() && try_without([&](PlannedChanges& fewer) { fewer.imports = imports_; }))
      notes_.orders.clear();
    for (const std::string& name : variables)
      try_each_without([&](TargetChanges& own) { return own.variables.erase(name) != 0; });
    for (const std::string& soname : sonames) {
      try_each_without([&](TargetChanges& own) {
        return std::erase_if(own.libraries, [&](const fix::InstallLibrary& library) {
                 return library.installed_soname == soname;
               }) != 0;
      });
    }
  }

  Assessments& results_;
  const PlanTrial& trial_;
  const Strings& imports_;
  PlannedChanges changes_;
  PlanNotes notes_;
  int changes_made_ = 0;
  std::set<std::string> searched_;
};

}  // namespace

Strings TargetChanges::packages(bool of_conda) const {
  Strings names;
  for (const fix::InstallLibrary& library : libraries) {
    if ((library.manager == fix::PackageManager::kConda) != of_conda) continue;
    add_once(names, library.package);
    if (!library.companion.empty()) add_once(names, library.companion);
  }
  return names;
}

std::vector<PlannedStep> plan_steps(Assessments& results, const Strings& imports, const PlanTrial& trial,
                                    PlannedChanges* taken) {
  return Planner(results, imports, trial).plan(taken);
}

}  // namespace hostfit
