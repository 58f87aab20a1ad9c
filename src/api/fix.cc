// The pipeline of `fix`: a check, and then the same check again with each change that might mend it.
#include "api/inside_image.h"
#include "api/pipeline.h"
#include "base/error.h"
#include "remedy/planner.h"
#include "render/publish.h"

namespace hostfit {
namespace {

Target with_changes(Target target, const PlannedChanges& changes) {
  target.supposed_libraries = changes.libraries;
  for (const auto& [name, value] : changes.variables) {
    target.environment[name] = value;
    target.given_variables.insert(name);
    if (value.empty()) target.environment.erase(name);
  }
  if (!changes.driver.empty()) apply_overrides({.driver = changes.driver}, target);
  return target;
}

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
  const auto check_with = [&](const PlannedChanges& changes, std::vector<InputError>& errors) {
    CheckRequest changed = request;
    changed.imports = changes.imports;
    const TargetCheck check = [&changes, plain = target_check(changed, session, installer.script())](
                                  const Artifact& artifact, const Target& target) {
      return plain(artifact, with_changes(target, changes));
    };
    if (is_image)
      return changes.pins.empty() && changes.releases.empty()
                 ? check_inside_image(changed, check, session, errors)
                 : Assessments();
    Pins pins(changes.pins.begin(), changes.pins.end());
    for (const std::string& project : changes.removed) pins[project] = std::nullopt;
    return check_installed(installer, installer.inputs(), with_releases(targets, request, changes, session),
                           check, pins, session, errors);
  };
  Assessments results = check_with({.imports = request.imports}, plan.errors);
  const PlanTrial trial = [&](const PlannedChanges& changes) {
    std::vector<InputError> errors;
    Assessments tried = check_with(changes, errors);
    return errors.empty() && !tried.empty() ? std::optional(std::move(tried)) : std::nullopt;
  };
  if (plan.errors.empty()) plan.steps = publish_steps(plan_steps(results, request.imports, trial));
  plan.results = publish(std::move(results));
  return plan;
}

}  // namespace hostfit
