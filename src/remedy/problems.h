// What keeps a check from passing, as the planner sees it.
#pragma once

#include "model/assessment.h"

namespace hostfit {

// It points into the results that it was found in.
struct Problem {
  const Assessment* result;
  const Diagnostic* diagnostic;

  using Key = std::pair<std::string, Diagnostic::Identity>;
  const std::string& target() const { return result->target.name; }
  Key key() const { return {target(), diagnostic->identity()}; }
  bool is_installable() const { return diagnostic->installable && !diagnostic->installable->package.empty(); }
};

std::vector<Problem> problems_in(const Assessments& results);
bool has_problem(const Assessments& results, const Problem::Key& key);
// The targets on which `after` has a problem that `before` has not.
std::set<std::string> worse_targets(const Assessments& before, const Assessments& after);

template <typename Wanted>
const Wanted* first_fix(const Diagnostic& diagnostic) {
  for (const Fix& each : diagnostic.fixes) {
    if (const auto* wanted = std::get_if<Wanted>(&each)) return wanted;
  }
  return nullptr;
}

}  // namespace hostfit
