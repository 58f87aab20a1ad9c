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

// Nothing when the check could not be made, as when a wheel cannot be fetched.
using PlanTrial = std::function<std::optional<Assessments>(const PlannedChanges&)>;

// Leaves in `results` what the check says after the steps.
std::vector<FixStep> plan_steps(Assessments& results, const Strings& imports, const PlanTrial& trial,
                                const std::function<std::string(const Fix&)>& words_for);

}  // namespace hostfit
