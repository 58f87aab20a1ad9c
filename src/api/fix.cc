// The pipeline of `fix`: a check, and then the same check again with each change that might mend it.
#include "api/inside_image.h"
#include "api/pipeline.h"
#include "base/error.h"
#include "remedy/planner.h"
#include "remedy/requirement_homes.h"
#include "render/plan_steps.h"
#include "render/publish.h"

namespace hostfit {
namespace {

const TargetChanges& changes_on(const Target& target, const PlannedChanges& changes) {
  static const TargetChanges none;
  const auto own = changes.targets.find(target.name);
  return own == changes.targets.end() ? none : own->second;
}

// Makes a check on a target as the changes leave it.
class TargetChanger {
 public:
  explicit TargetChanger(const Installer& installer) : solves_conda_(installer.solves_conda()) {}

  Assessment check(const Artifact& artifact, Target target, const TargetChanges& changes,
                   const TargetCheck& plain) {
    std::string supposition;
    for (const fix::InstallLibrary& library : changes.libraries) {
      if (library.manager == fix::PackageManager::kConda && solves_conda_) continue;
      target.supposed_libraries.push_back(library.installed_soname);
      supposition = "the packages were not fetched";
    }
    if (!supposition.empty())
      supposition = fmt::format("it is supposed that the packages bring {}, with all that is asked there: {}",
                                list_in_words(target.supposed_libraries), supposition);
    for (const auto& [name, value] : changes.variables) {
      target.environment[name] = value;
      target.given_variables.insert(name);
      if (value.empty()) target.environment.erase(name);
    }
    if (!changes.driver.empty()) apply_overrides({.driver = changes.driver}, target);
    Assessment result = plain(artifact, target);
    result.supposition = supposition;
    return result;
  }

  Pins pins_on(const Target& target, const PlannedChanges& changes) const {
    Pins pins;
    for (const auto& [project, pin] : changes.pins) {
      pins[project] = pin.specifier;
      if (!pin.replaced.empty()) pins[pin.replaced] = std::nullopt;
    }
    for (const std::string& name : solves_conda_ ? changes_on(target, changes).packages(true) : Strings())
      pins[std::string(kCondaPin) + name] = "";
    return pins;
  }

 private:
  bool solves_conda_;
};

// Another release keeps the hardware that the target was given.
std::vector<TargetSource> with_releases(std::vector<TargetSource> targets, const CheckRequest& request,
                                        const PlannedChanges& changes, Session& session) {
  for (const auto& [old_name, release] : changes.releases) {
    for (TargetSource& source : targets) {
      if (source.name != old_name && !(source.name == "host" && old_name == "this host")) continue;
      const std::string_view own = std::string_view(old_name).substr(
          std::min(old_name.find_first_of(old_name.starts_with('/') ? "," : "/,"), old_name.size()));
      source = find_targets({release + std::string(source.follows_architecture ? own : "")},
                            request.overrides, session)
                   .front();
    }
  }
  return targets;
}

}  // namespace

bool FixPlan::passes() const {
  return CheckReport{.results = results, .errors = errors}.verdict() == Verdict::kLoads;
}

FixPlan plan_fix(const CheckRequest& request) {
  const SessionCall call(request.session);
  Session& session = call.session();
  FixPlan plan;
  const bool is_image = is_about_an_image(request, session);
  const auto targets =
      find_targets(request.targets.empty() ? Strings{"host"} : request.targets, request.overrides, session);
  Installer installer(is_image ? Strings() : request.paths, install_options(request), session, plan.errors);
  TargetChanger changer(installer);
  const auto check_with = [&](const PlannedChanges& changes, std::vector<InputError>& errors) {
    CheckRequest changed = request;
    changed.imports = changes.imports;
    const TargetCheck plain = target_check(changed, session, installer.script());
    const TargetCheck check = [&](const Artifact& artifact, const Target& target) {
      return changer.check(
          is_image ? artifact : installer.install(artifact, target, changer.pins_on(target, changes)), target,
          changes_on(target, changes), plain);
    };
    if (is_image)
      return changes.pins.empty() && changes.releases.empty()
                 ? check_inside_image(changed, check, session, errors)
                 : Assessments();
    return check_on_each_target(installer.artifacts_of(installer.inputs()),
                                with_releases(targets, request, changes, session), check, session, errors);
  };
  Assessments results = check_with({.imports = request.imports}, plan.errors);
  const PlanTrial trial = [&](const PlannedChanges& changes) {
    std::vector<InputError> errors;
    Assessments tried = check_with(changes, errors);
    return errors.empty() && !tried.empty() ? std::optional(std::move(tried)) : std::nullopt;
  };
  if (plan.errors.empty() && !results.empty()) {
    std::vector<PlannedStep> steps = plan_steps(results, request.imports, trial);
    plan.patch = unified_diff(edits_for_pins(results.front(), steps));
    plan.steps = publish_steps(steps);
  }
  plan.results = publish(std::move(results));
  return plan;
}

}  // namespace hostfit
