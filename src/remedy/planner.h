// From diagnostics to the steps that end them. Each step is kept only if a new simulation shows that it
// works.
#pragma once

#include <functional>
#include <map>

#include "hostfit/remedy.h"
#include "model/assessment.h"

namespace hostfit {

// All that a plan does to what was asked.
struct PlannedChanges {
  Strings libraries;                             // sonames
  std::map<std::string, std::string> pins;       // specifiers, by project
  Strings removed;                               // projects
  std::map<std::string, std::string> variables;  // an empty one is unset
  Strings imports;
  std::string driver;
  std::map<std::string, std::string>
      releases;  // built-in targets, by the name of the target that they replace
};

// render/publish.h words it as a FixStep.
struct PlannedStep {
  struct Packages {
    fix::PackageManager manager;
    Strings names;
  };
  struct Pin {
    std::string project;
    std::string specifier;
    std::string replaced;  // the project that it stands in for, if any
    // Where it was found, since the user's own index may have a stranger's package of that name.
    std::string index;
  };
  struct Setting {
    std::string name;
    std::string value;  // empty to unset it
    Fix reason;
  };

  FixStep::Kind kind;
  std::variant<Packages, Pin, Setting, Fix> change;
  PathDisplay paths;
  bool is_verified = true;
};

// Nothing when the check could not be made, as when a wheel cannot be fetched.
using PlanTrial = std::function<std::optional<Assessments>(const PlannedChanges&)>;

// Leaves in `results` what the check says after the steps.
std::vector<PlannedStep> plan_steps(Assessments& results, const Strings& imports, const PlanTrial& trial);

}  // namespace hostfit
