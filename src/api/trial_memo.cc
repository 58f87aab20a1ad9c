#include "api/trial_memo.h"

namespace hostfit {

void TrialMemo::lay(Target& target, const Architecture* wanted, const PackageOutcome& outcome,
                    std::string words) {
  target.assumptions.push_back(std::move(words));
  if (!outcome.unknown_reason.empty()) return;
  const std::scoped_lock lock(lock_);
  target.files = outcome.laid.empty()
                     ? outcome.files
                     : trees_.try_emplace({target.name, wanted, outcome.laid}, outcome.files).first->second;
}

Assessments TrialMemo::check(const Asked& asked, const Target& target,
                             const std::function<Assessments()>& compute) {
  std::unique_lock lock(lock_);
  const bool is_laid =
      std::ranges::any_of(trees_, [&](const auto& each) { return each.second == target.files; });
  lock.unlock();
  if (!is_laid) return compute();

  Known trial{asked, target.files, target.facts(), target.assumptions.back()};
  trial.facts.assumptions.pop_back();
  lock.lock();
  for (const Known& each : known_) {
    if (each.files != trial.files || each.asked != asked || each.facts != trial.facts) continue;
    Assessments results = each.results;
    for (Assessment& result : results) std::ranges::replace(result.assumptions, each.words, trial.words);
    return results;
  }
  lock.unlock();
  trial.results = compute();
  lock.lock();
  return known_.emplace_back(std::move(trial)).results;
}

}  // namespace hostfit
