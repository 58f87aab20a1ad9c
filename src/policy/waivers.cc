#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "policy/judgement.h"

namespace hostfit {
namespace {

bool applies_to(const Waiver& waiver, const Assessment& result, const Diagnostic& finding) {
  // A target's overrides follow its name in brackets.
  return waiver.rule == finding.rule &&
         (waiver.target.empty() || matches_pattern(waiver.target, result.target.name) ||
          matches_pattern(waiver.target, cut(result.target.name, " (").first));
}

// A finding may stand for many files or symbols, and waiving one of them must not waive the rest.
bool covers(const Waiver& waiver, const Assessment& result, const Diagnostic& finding) {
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

// Of those that apply: each that covers the finding, or else all that name its modules between them.
// One that names some of its modules is in use, and the finding then says which are left.
std::vector<const Waiver*> waivers_of(const std::vector<const Waiver*>& candidates, const Assessment& result,
                                      Diagnostic& finding, std::set<const Waiver*>& used) {
  std::vector<const Waiver*> whole, parts;
  std::set<std::string_view> named;
  for (const Waiver* waiver : candidates) {
    if (!applies_to(*waiver, result, finding)) continue;
    if (covers(*waiver, result, finding)) whole.push_back(waiver);
    if (finding.rule != kUnsuppliedModuleRule) continue;
    for (const std::string& module : finding.about) {
      if (!matches_pattern(waiver->match, module)) continue;
      named.insert(module);
      add_once(parts, waiver);
    }
  }
  used.insert(whole.begin(), whole.end());
  used.insert(parts.begin(), parts.end());
  if (!whole.empty() || parts.empty()) return whole;
  Strings rest = finding.about;
  std::erase_if(rest, [&](const std::string& module) { return named.contains(module); });
  if (rest.empty()) return parts;
  finding.cause = "the policy has no waiver for " + list_in_words(rest);
  return {};
}

}  // namespace

Assessments apply_policy(const Policy& policy, const std::string& today, const Judged& judged,
                         Assessments results) {
  std::vector<const Waiver*> in_force;
  for (const Waiver& waiver : policy.waivers) {
    const bool is_declared =
        waiver.dependency.empty() || contains(judged.dependencies, normal_project_name(waiver.dependency));
    if (is_declared && !has_expired(waiver, today)) in_force.push_back(&waiver);
  }
  std::set<const Waiver*> used;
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
      for (const Waiver* waiver : waivers_of(in_force, result, finding, used)) {
        finding.severity = Severity::kNote;
        finding.excuse = {waiver->reason, waiver->until};
      }
    }
  };
  std::ranges::for_each(results, apply_to);

  Assessment own{.subject = policy.path, .inputs = {policy.path}, .action = Action::kPolicy};
  for (const Waiver& waiver : policy.waivers) {
    const bool expired = has_expired(waiver, today);
    const bool is_for_host = waiver.rule.starts_with("host-");

    if (!expired && (used.contains(&waiver) || !(is_for_host ? judged.host : judged.files))) continue;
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
