#include "remedy/steps.h"

#include <fmt/format.h>

#include "base/path.h"
#include "packaging/requirement.h"
#include "remedy/problems.h"
#include "remedy/requirement_homes.h"

namespace hostfit {
namespace {

using StepKind = FixStep::Kind;

std::string looked_up(const Assessments& results, std::map<std::string, std::string> Assessment::* names,
                      const std::string& project) {
  for (const Assessment& result : results) {
    if (const auto found = (result.*names).find(project); found != (result.*names).end())
      return found->second;
  }
  return "";
}

// The projects that are installed at a release which another does not accept.
std::set<std::string> mismatched_in(const Assessments& results) {
  std::set<std::string> projects;
  for (const Assessment& result : results) {
    for (const Diagnostic& diagnostic : result.diagnostics) {
      const auto* wanted = first_fix<fix::InstallRequirement>(diagnostic);
      if (wanted != nullptr && wanted->is_declared) projects.insert(wanted->project);
    }
  }
  return projects;
}

// The wheel with the file at fault, if it was given.
std::string wheel_at_fault(const Problem& problem) {
  for (const PackageVerdict& package : problem.result->packages) {
    for (const std::string& input : problem.result->inputs) {
      if (contains(problem.diagnostic->owners, normal_project_name(package.name)) &&
          base_name(input) == package.file)
        return input;
    }
  }
  return "";
}

StepKind kind_of_advice(const Fix& wanted) {
  const auto* advice = std::get_if<fix::Advice>(&wanted);
  const auto* runtime = std::get_if<fix::UpgradeCppRuntime>(&wanted);
  if (std::holds_alternative<fix::InstallLibrary>(wanted) || (runtime != nullptr && runtime->is_from_conda))
    return StepKind::kSystemPackages;
  if (advice != nullptr && advice->kind == fix::Advice::Kind::kRebuild) return StepKind::kRebuild;
  return std::holds_alternative<fix::InstallRequirement>(wanted) ||
                 std::holds_alternative<fix::InstallModule>(wanted) ||
                 (advice != nullptr && advice->kind == fix::Advice::Kind::kOtherBuild)
             ? StepKind::kPin
             : StepKind::kTarget;
}

class StepWriter {
 public:
  StepWriter(const PlannedChanges& changes, const PlanNotes& notes, const Assessments& before,
             const Assessments& after)
      : changes_(changes), notes_(notes), before_(before), after_(after) {
    for (const Assessment& result : after) add_once(targets_, result.target.name);
  }

  std::vector<PlannedStep> write() {
    for (const auto& [old_name, release] : changes_.releases) {
      steps_.push_back({StepKind::kTarget, Fix(fix::UseRelease{release}), {}, {old_name}});
      const auto is_it = [&](const std::string& name) { return name.starts_with(release); };
      const auto found = std::ranges::find_if(targets_, is_it);
      steps_.back().caveat = caveat_on(found == targets_.end() ? targets_ : Strings{*found});
    }
    for_each_target(&StepWriter::add_driver);
    for_each_target(&StepWriter::add_packages);
    for (const auto& [project, pin] : changes_.pins) add_pin(pin);
    for_each_target(&StepWriter::add_variables);
    for (const fix::ReorderImports& order : notes_.orders) add(StepKind::kImportOrder, Fix(order), targets_);
    for (const Problem& problem : problems_in(after_)) add_advice(problem);
    return std::move(steps_);
  }

 private:
  void for_each_target(void (StepWriter::*add_steps)(const std::string&, const TargetChanges&)) {
    for (const std::string& target : targets_) {
      if (const auto own = changes_.targets.find(target); own != changes_.targets.end())
        (this->*add_steps)(target, own->second);
    }
  }

  std::string caveat_on(const Strings& targets) const {
    for (const Problem& problem : problems_in(after_)) {
      if (contains(targets, problem.target())) return "it ends one failure, and the check does not pass yet";
    }
    for (const Assessment& result : after_) {
      if (contains(targets, result.target.name) && !result.supposition.empty()) return result.supposition;
    }
    return "";
  }

  void add(StepKind kind, decltype(PlannedStep::change) change, const Strings& targets,
           const PathDisplay& paths = {}) {
    steps_.push_back({kind, std::move(change), paths, targets, caveat_on(targets)});
  }

  void add_driver(const std::string& target, const TargetChanges& own) {
    if (!own.driver.empty()) add(StepKind::kDriver, Fix(fix::UpgradeDriver{own.driver}), {target});
  }

  void add_packages(const std::string& target, const TargetChanges& own) {
    const PlannedStep::Keeper keeper = keeper_of(before_.front());
    for (const bool of_conda : {false, true}) {
      const auto first = std::ranges::find(own.libraries, of_conda, [](const fix::InstallLibrary& library) {
        return library.manager == fix::PackageManager::kConda;
      });
      if (first == own.libraries.end()) continue;
      add(StepKind::kSystemPackages,
          PlannedStep::Packages{*first->manager, own.packages(of_conda), first->lacks_manager,
                                keeper.tool == PlannedStep::Keeper::Tool::kConda ? keeper.place : ""},
          {target});
    }
  }

  void add_variables(const std::string& target, const TargetChanges& own) {
    for (const auto& [name, value] : own.variables) {
      const PlanNotes::OfVariable& note = notes_.variables.at({target, name});
      add(StepKind::kEnvironment, PlannedStep::Setting{name, value, note.reasons}, {target}, note.paths);
    }
  }

  void add_pin(const ProjectPin& wanted) {
    const auto part = notes_.optional_parts.find(wanted.project);
    const PlannedStep::Pin pin{wanted, looked_up(after_, &Assessment::indexes, wanted.project),
                               looked_up(before_, &Assessment::conda_names, wanted.project),
                               part == notes_.optional_parts.end() ? "" : part->second,
                               keeper_of(before_.front())};
    add(StepKind::kPin, pin, targets_);
    std::string& caveat = steps_.back().caveat;
    if (!caveat.empty()) return;
    Strings upset;
    std::ranges::set_difference(mismatched_in(after_), mismatched_in(before_), std::back_inserter(upset));
    if (!pin.conda_name.empty() && looked_up(after_, &Assessment::conda_names, pin.project).empty()) {
      caveat = "the wheel of that release was checked, and conda's build is supposed to do as well";
    } else if (!upset.empty()) {
      caveat = fmt::format("the packages do not agree on {}, so an installer may change more, or refuse",
                           list_in_words(upset));
    }
  }

  // The planned packages for the libraries that a file lacked, if it now lacks their symbols.
  Strings packages_too_old_for(const Problem& problem) const {
    Strings packages;
    const Diagnostic& now = *problem.diagnostic;
    if (!contains(Strings{"symbol-missing", "version-missing"}, now.rule) ||
        has_problem(before_, problem.key()))
      return packages;
    for (const Problem& old : problems_in(before_)) {
      if (old.target() == problem.target() && old.is_installable() && !has_problem(after_, old.key()) &&
          std::ranges::find_first_of(now.files, old.diagnostic->files) != now.files.end())
        add_once(packages, old.diagnostic->installable->package);
    }
    return packages;
  }

  // For what no step has ended.
  void add_advice(const Problem& problem) {
    Fixes fixes = problem.diagnostic->fixes;
    if (const Strings old = packages_too_old_for(problem);
        !old.empty() && !problem.diagnostic->symbols.empty())
      fixes = {fix::on_target(fmt::format(
          "this release's {} does not define {}: deploy on a newer release, or use a build for this one",
          list_in_words(old, 3, "or"), problem.diagnostic->symbols.front().demangled))};
    if (fixes.empty()) return;
    if (auto* library = std::get_if<fix::InstallLibrary>(&fixes.front())) {
      if (notes_.vain_packages.contains(library->package)) *library = {library->soname};
      // Its author can ship what no package has.
      if (library->package.empty() && kind_of_advice(fixes.back()) == StepKind::kRebuild &&
          !wheel_at_fault(problem).empty())
        fixes = {fixes.back()};
    }
    const auto* runtime = first_fix<fix::UpgradeCppRuntime>(*problem.diagnostic);
    const Fix wanted = runtime != nullptr && runtime->is_from_conda ? Fix(*runtime) : fixes.front();
    PlannedStep step{.kind = kind_of_advice(wanted),
                     .change = wanted,
                     .paths = problem.result->paths.value_or(PathDisplay()),
                     .targets = {problem.target()},
                     .is_tried = false};
    if (step.kind == StepKind::kRebuild)
      step.change =
          PlannedStep::Rebuild{std::get<fix::Advice>(wanted), wheel_at_fault(problem),
                               problem.result->platform ? problem.result->platform->architecture : nullptr};
    steps_.push_back(std::move(step));
  }

  const PlannedChanges& changes_;
  const PlanNotes& notes_;
  const Assessments& before_;
  const Assessments& after_;
  Strings targets_;
  std::vector<PlannedStep> steps_;
};

}  // namespace

std::vector<PlannedStep> steps_of(const PlannedChanges& changes, const PlanNotes& notes,
                                  const Assessments& before, const Assessments& after) {
  return StepWriter(changes, notes, before, after).write();
}

}  // namespace hostfit
