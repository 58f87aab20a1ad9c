// The pipeline of `fix`: a check, and then the same check again with each change that might mend it.
#include <mutex>

#include "api/dockerfile.h"
#include "api/inside_image.h"
#include "api/pipeline.h"
#include "api/trial_memo.h"
#include "base/error.h"
#include "base/progress.h"
#include "install/system_packages.h"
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

// Checks what a request names, as a plan's changes would leave it.
class Trials {
 public:
  Trials(const CheckRequest& request, Session& session, std::vector<InputError>& errors)
      : request_(request),
        session_(session),
        fetcher_(fetcher_for(request, session)),
        is_image_(is_about_an_image(request, session)),
        targets_(find_targets(is_image_                 ? request.paths
                              : request.targets.empty() ? Strings{"host"}
                                                        : request.targets,
                              request.overrides, fetcher_, request)),
        installer_(is_image_ ? Strings() : request.paths, install_options(request), session, errors) {}

  Assessments check_as_it_is(std::vector<InputError>& errors) {
    return is_image_ ? check_inside_image(request_, target_check(request_, session_), session_, errors)
                     : check_with({.imports = request_.imports}, "checking", errors);
  }

  std::optional<Assessments> operator()(const PlannedChanges& changes) {
    if (is_image_ && !(changes.pins.empty() && changes.releases.empty())) return std::nullopt;
    std::vector<InputError> errors;
    Assessments results = check_with(changes, fmt::format("trying change {}", ++tried_), errors);
    for (Assessment& result : results) result.supposition = suppositions_[result.target.name];
    return errors.empty() && !results.empty() ? std::optional(std::move(results)) : std::nullopt;
  }

 private:
  Assessments check_with(const PlannedChanges& changes, const std::string& activity,
                         std::vector<InputError>& errors) {
    CheckRequest changed = request_;
    changed.imports = changes.imports;
    const TargetCheck plain = target_check(changed, session_, installer_.script());
    std::vector<TargetSource> targets = with_releases(changes);
    for (TargetSource& source : targets) {
      source.open = [&, open = source.open](const Architecture* wanted) {
        std::optional<Target> target = open(wanted);
        if (target) change_target(changes_on(*target, changes), wanted, *target);
        return target;
      };
    }
    const TargetCheck install_and_check = [&](const Artifact& artifact, const Target& target) {
      const Pins pins = pins_on(target, changes);
      const auto compute = [&] {
        return Assessments{plain(installer_.install(artifact, target, pins), target)};
      };
      return memo_.check({artifact.inputs, pins, changes.imports}, target, compute).front();
    };
    if (!is_image_)
      return check_on_each_target(installer_.artifacts_of(installer_.inputs()), targets, install_and_check,
                                  session_, errors, activity.c_str());
    const Progress progress(session_, activity.c_str(), 0);
    try {
      const Target image = targets.front().open(nullptr).value();
      return memo_.check({.imports = changes.imports}, image,
                         [&] { return check_image(image, changed, plain, session_); });
    } catch (const Error& error) {
      errors.push_back({targets.front().name, error.what()});
      return {};
    }
  }

  // Another release keeps the hardware that the target was given.
  std::vector<TargetSource> with_releases(const PlannedChanges& changes) const {
    std::vector<TargetSource> targets = targets_;
    for (const auto& [old_name, release] : changes.releases) {
      for (TargetSource& source : targets) {
        if (source.name != old_name && !(source.name == "host" && old_name == "this host")) continue;
        const std::string_view own = std::string_view(old_name).substr(
            std::min(old_name.find_first_of(old_name.starts_with('/') ? "," : "/,"), old_name.size()));
        source = find_targets({release + std::string(source.follows_architecture ? own : "")},
                              request_.overrides, fetcher_)
                     .front();
      }
    }
    return targets;
  }

  Pins pins_on(const Target& target, const PlannedChanges& changes) const {
    Pins pins;
    for (const auto& [project, pin] : changes.pins) {
      pins[project] = pin.specifier;
      if (!pin.replaced.empty()) pins[pin.replaced] = std::nullopt;
    }
    for (const std::string& name :
         installer_.solves_conda() ? changes_on(target, changes).packages(true) : Strings())
      pins[std::string(kCondaPin) + name] = "";
    return pins;
  }

  // One that the release does not have is left out, so that its library is still missed.
  const PackageOutcome& with_packages(const Target& target, const Architecture* wanted, Strings packages) {
    std::ranges::sort(packages);
    const auto [known, is_new] = laid_.try_emplace({target.name, wanted, packages});
    PackageOutcome& outcome = known->second;
    if (is_new) outcome = with_system_packages(target, {.install = packages}, fetcher_);
    const auto is_lacking = [&](const std::string& name) { return contains(outcome.no_such_packages, name); };
    return std::erase_if(packages, is_lacking) == 0 ? outcome : with_packages(target, wanted, packages);
  }

  void change_target(const TargetChanges& changes, const Architecture* wanted, Target& target) {
    const std::scoped_lock lock(lock_);
    std::string obstacle;
    if (const Strings packages = changes.packages(); !packages.empty()) {
      const PackageOutcome& outcome = with_packages(target, wanted, packages);
      obstacle = outcome.unknown_reason;
      memo_.lay(target, wanted, outcome, "the plan installs " + list_in_words(packages, packages.size()));
    }
    for (const fix::InstallLibrary& library : changes.libraries) {
      const bool is_condas = library.manager == fix::PackageManager::kConda;
      if (is_condas ? !installer_.solves_conda() : !obstacle.empty())
        target.supposed_libraries.push_back(library.installed_soname);
    }
    suppositions_[target.name] =
        target.supposed_libraries.empty()
            ? ""
            : fmt::format("the packages are supposed to bring {}, with every symbol that is asked for: {}",
                          list_in_words(target.supposed_libraries),
                          obstacle.empty() ? "conda's are only fetched for an environment.yml" : obstacle);
    for (const auto& [name, value] : changes.variables) {
      target.environment[name] = value;
      target.given_variables.insert(name);
      if (value.empty()) target.environment.erase(name);
    }
    if (!changes.driver.empty()) apply_overrides({.driver = changes.driver}, target);
  }

  const CheckRequest& request_;
  Session& session_;
  Fetcher fetcher_;
  bool is_image_;
  std::vector<TargetSource> targets_;
  Installer installer_;
  int tried_ = 0;
  TrialMemo memo_;

  std::mutex lock_;  // for the rest, since targets are opened on several threads
  std::map<std::tuple<std::string, const Architecture*, Strings>, PackageOutcome> laid_;
  std::map<std::string, std::string> suppositions_;  // of the last trial, by target
};

}  // namespace

bool FixPlan::passes() const {
  return CheckReport{.results = results, .errors = errors}.verdict() == Verdict::kLoads;
}

FixPlan plan_fix(const CheckRequest& request) {
  const SessionCall call(request.session);
  if (const std::string path = dockerfile_of(request); !path.empty() && request.targets.empty())
    return plan_dockerfile_fix(path, request, call.session());
  FixPlan plan;
  Trials trials(request, call.session(), plan.errors);
  Assessments results = trials.check_as_it_is(plan.errors);
  if (plan.errors.empty() && !results.empty()) {
    std::vector<PlannedStep> steps = plan_steps(results, request.imports, std::ref(trials));
    plan.patch = unified_diff(edits_for_pins(results.front(), steps));
    plan.steps = publish_steps(steps);
  }
  plan.results = publish(std::move(results));
  return plan;
}

}  // namespace hostfit
