#include "remedy/problems.h"

namespace hostfit {

std::vector<Problem> problems_in(const Assessments& results) {
  std::vector<Problem> problems;
  for (const Assessment& result : results) {
    for (const Diagnostic& diagnostic : result.diagnostics) {
      if (diagnostic.severity < Severity::kWarning) problems.push_back({&result, &diagnostic});
    }
  }
  return problems;
}

bool has_problem(const Assessments& results, const Problem::Key& key) {
  return std::ranges::count(problems_in(results), key, &Problem::key) != 0;
}

std::set<std::string> worse_targets(const Assessments& before, const Assessments& after) {
  std::set<Problem::Key> known;
  for (const Problem& problem : problems_in(before)) known.insert(problem.key());
  std::set<std::string> targets;
  for (const Problem& problem : problems_in(after)) {
    if (!known.contains(problem.key())) targets.insert(problem.target());
  }
  return targets;
}

}  // namespace hostfit
