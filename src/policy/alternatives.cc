#include "policy/judgement.h"

namespace hostfit {
namespace {

bool is_refused(const Result& result) {
  return std::ranges::count(result.findings, "tag-unsupported", &Finding::rule) != 0;
}

// As against being for the target's platform, and too new for its C library.
bool is_meant_for_elsewhere(const Result& result, const std::vector<InputPointer>& inputs) {
  const Architecture* architecture = find_architecture(result.target.architecture);
  const auto [family, version] = cut(result.target.libc, " ");
  const Libc libc = family == "musl" ? Libc::kMusl : Libc::kGlibc;
  const auto is_too_new = [&, own = version](const InputPointer& input) {
    if (input->kind != Input::Kind::kWheel || !contains(result.inputs, input->given)) return false;
    const auto fits = [&](std::string_view release) {
      return std::ranges::any_of(input->distributions[0].tags,
                                 [&](const WheelTag& tag) { return tag.fits(*architecture, libc, release); });
    };
    return fits("9999") && !fits(own);
  };
  return architecture && is_refused(result) && std::ranges::none_of(inputs, is_too_new);
}

}  // namespace

void match_alternatives(const std::vector<InputPointer>& inputs, std::vector<Result>& results) {
  std::vector<bool> dropped;
  for (const Result& result : results) {
    const auto serves_target = [&](const Result& other) {
      return other.target.name == result.target.name && !is_refused(other);
    };
    dropped.push_back(is_meant_for_elsewhere(result, inputs) && std::ranges::any_of(results, serves_target));
  }
  std::vector<Result> kept;
  for (size_t index = 0; index < results.size(); ++index) {
    if (!dropped[index]) kept.push_back(results[index]);
  }
  for (const Result& result : results) {
    if (std::ranges::count(kept, result.inputs, &Result::inputs) != 0) continue;
    const auto is_for_linux = [&](const InputPointer& input) {
      const auto suits = [](const WheelTag& tag) { return tag.platform == "any" || tag.linux_platform(); };
      return input->kind != Input::Kind::kWheel || !contains(result.inputs, input->given) ||
             std::ranges::any_of(input->distributions[0].tags, suits);
    };
    kept.push_back(
        {.subject = result.subject,
         .inputs = result.inputs,
         .action = "policy",
         .findings = {
             {.rule = "no-target-fits",
              .severity = std::ranges::all_of(inputs, is_for_linux) ? Severity::kUnknown : Severity::kNote,
              .stage = Stage::kRisk,
              .message = "it installs on none of the policy's targets, so its imports were not checked",
              .fixes = {"add a target of its platform and Python"}}}});
  }
  results = std::move(kept);
}

}  // namespace hostfit
