#include <fmt/format.h>

#include "base/path.h"
#include "policy/judgement.h"

namespace hostfit {
namespace {

// A finding may stand for many files or symbols, and waiving one of them must not waive the rest.
bool covers(const Waiver& waiver, const Assessment& result, const Diagnostic& finding) {
  // A target's overrides follow its name in brackets.
  const bool is_for_target = waiver.target.empty() || matches_pattern(waiver.target, result.target.name) ||
                             matches_pattern(waiver.target, cut(result.target.name, " (").first);
  if (waiver.rule != finding.rule || !is_for_target) return false;
  const auto matches = [&](const std::string& name) {
    return matches_pattern(waiver.match, name) || matches_pattern(waiver.match, base_name(name));
  };
  const auto matches_symbol = [&](const Symbol& symbol) {
    return matches(symbol.name) || matches(symbol.demangled);
  };
  // A waiver names paths as a report has them.
  Strings files;
  for (const std::string& path : finding.files) files.push_back(result.show(path));
  const std::string last = finding.through.empty() ? "" : result.show(finding.through.back().text());
  const bool ends_at_library = !finding.through.empty() && !contains(files, last);
  return waiver.match.empty() || (ends_at_library && matches(last)) ||
         (!files.empty() && std::ranges::all_of(files, matches)) ||
         (!finding.symbols.empty() && std::ranges::all_of(finding.symbols, matches_symbol));
}

bool has_expired(const Waiver& waiver, const std::string& today) {
  return !waiver.until.empty() && waiver.until < today;
}

}  // namespace

Assessments apply_policy(const Policy& policy, const std::string& today, Judged judged, Assessments results) {
  std::vector<bool> used(policy.waivers.size());
  const auto apply_to = [&](Assessment& result) {
    put_gravest_first(result.diagnostics);
    std::erase_if(result.diagnostics, [&](const Diagnostic& finding) {
      const auto chosen = policy.severities.find(finding.rule);
      return chosen != policy.severities.end() && !chosen->second;
    });
    for (Diagnostic& finding : result.diagnostics) {
      if (finding.severity == Severity::kUnknown && !policy.unknown_blocks)
        finding.severity = Severity::kWarning;
      if (const auto chosen = policy.severities.find(finding.rule); chosen != policy.severities.end())
        finding.severity = *chosen->second;
      for (size_t index = 0; index < used.size(); ++index) {
        const Waiver& waiver = policy.waivers[index];
        if (has_expired(waiver, today) || !covers(waiver, result, finding)) continue;
        used[index] = true;
        finding.severity = Severity::kNote;
        finding.excuse = {waiver.reason, waiver.until};
      }
    }
  };
  std::ranges::for_each(results, apply_to);

  Assessment own{.subject = policy.path, .inputs = {policy.path}, .action = Action::kPolicy};
  for (size_t index = 0; index < used.size(); ++index) {
    const Waiver& waiver = policy.waivers[index];
    const bool expired = has_expired(waiver, today);
    const bool is_for_host = waiver.rule.starts_with("host-");

    if (!expired && (used[index] || !(is_for_host ? judged.host : judged.files))) continue;
    own.diagnostics.push_back(
        {.rule = expired ? "waiver-expired" : "waiver-unused",
         .severity = Severity::kWarning,
         .stage = Stage::kRisk,
         .message = fmt::format("the waiver of {} on line {} {}", waiver.rule, waiver.line,
                                expired ? "ended on " + waiver.until : "matches nothing"),
         .fixes = {fix::in_request(expired ? "mend the fault, or renew the waiver" : "remove it")}});
  }
  apply_to(own);
  if (!own.diagnostics.empty()) results.push_back(std::move(own));
  return results;
}

}  // namespace hostfit
