#include "policy/judgement.h"

namespace hostfit {
namespace {

bool is_refused(const Assessment& result) {
  return std::ranges::count(result.diagnostics, "tag-unsupported", &Diagnostic::rule) != 0;
}

// As against being for the target's platform, and too new for its C library.
bool is_meant_for_elsewhere(const Assessment& result, const std::vector<InputPointer>& inputs) {
  if (!result.platform) return false;
  const Assessment::Platform& platform = *result.platform;
  const auto is_too_new = [&](const InputPointer& input) {
    if (!contains(result.inputs, input->given)) return false;
    const auto fits = [&](std::string_view release) {
      return std::ranges::any_of(input->tags(), [&](const WheelTag& tag) {
        return tag.fits(*platform.architecture, platform.libc, release);
      });
    };
    return fits("9999") && !fits(platform.libc_version);
  };
  return is_refused(result) && std::ranges::none_of(inputs, is_too_new);
}

}  // namespace

Assessments match_alternatives(const std::vector<InputPointer>& inputs, const Assessments& results) {
  std::vector<bool> dropped;
  for (const Assessment& result : results) {
    const auto serves_target = [&](const Assessment& other) {
      return other.target.name == result.target.name && !is_refused(other);
    };
    dropped.push_back(is_meant_for_elsewhere(result, inputs) && std::ranges::any_of(results, serves_target));
  }
  Assessments kept;
  for (size_t index = 0; index < results.size(); ++index) {
    if (!dropped[index]) kept.push_back(results[index]);
  }
  for (const Assessment& result : results) {
    if (std::ranges::count(kept, result.inputs, &Assessment::inputs) != 0) continue;
    const auto is_for_linux = [&](const InputPointer& input) {
      const auto suits = [](const WheelTag& tag) { return tag.platform == "any" || tag.linux_platform(); };
      return !input->awaits_installer || !contains(result.inputs, input->given) ||
             std::ranges::any_of(input->tags(), suits);
    };
    kept.push_back(
        {.subject = result.subject,
         .inputs = result.inputs,
         .action = Action::kPolicy,
         .diagnostics = {
             {.rule = "no-target-fits",
              .severity = std::ranges::all_of(inputs, is_for_linux) ? Severity::kUnknown : Severity::kNote,
              .stage = Stage::kRisk,
              .message = "it installs on none of the policy's targets, so its imports were not checked",
              .fixes = {fix::in_request("add a target of its platform and Python")}}}});
  }
  return kept;
}

}  // namespace hostfit
