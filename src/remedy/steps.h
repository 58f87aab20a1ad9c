// From the changes that the planner kept to the steps that a person takes.
#pragma once

#include "remedy/planner.h"

namespace hostfit {

// Why each change was made, which a trial need not know.
struct PlanNotes {
  struct OfVariable {
    Fixes reasons;
    PathDisplay paths;
  };

  std::map<std::pair<std::string, std::string>, OfVariable> variables;  // by target and name
  std::vector<fix::ReorderImports> orders;
  std::map<std::string, std::string> optional_parts;  // by project
  std::set<std::string> vain_packages;                // that were tried, and did not help
};

// With advice for each problem that is left in `after`.
std::vector<PlannedStep> steps_of(const PlannedChanges& changes, const PlanNotes& notes,
                                  const Assessments& before, const Assessments& after);

}  // namespace hostfit
