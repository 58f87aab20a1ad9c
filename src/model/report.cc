#include "hostfit/report.h"

#include <algorithm>

namespace hostfit {

void Result::settle() {
  std::ranges::stable_sort(findings, {}, &Finding::severity);
  const auto first_load_error = std::ranges::find_if(findings, [](const Finding& finding) {
    return finding.severity == Severity::kError && finding.stage != Stage::kInstall;
  });
  loader_message = first_load_error == findings.end() ? "" : first_load_error->loader_message;
  const Severity worst = findings.empty() ? Severity::kNote : findings.front().severity;
  verdict = worst == Severity::kError     ? Verdict::kFails
            : worst == Severity::kUnknown ? Verdict::kUnknown
                                          : Verdict::kLoads;
}

Verdict CheckReport::verdict() const {
  const auto has = [&](Verdict wanted) { return std::ranges::count(results, wanted, &Result::verdict) != 0; };
  if (has(Verdict::kFails)) return Verdict::kFails;
  if (!errors.empty() || results.empty()) return Verdict::kError;
  return has(Verdict::kUnknown) ? Verdict::kUnknown : Verdict::kLoads;
}

}  // namespace hostfit
