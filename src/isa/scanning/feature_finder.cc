#include "isa/scanning/feature_finder.h"

namespace hostfit::isa {

FeatureFinder& FeatureFinder::of(InstructionSet set) {
  thread_local std::array<std::unique_ptr<FeatureFinder>, static_cast<size_t>(InstructionSet::kS390) + 1>
      finders;
  auto& finder = finders.at(static_cast<size_t>(set));
  if (!finder) finder = std::make_unique<FeatureFinder>(set);
  return *finder;
}

FeatureFinder::FeatureFinder(InstructionSet set)
    : disassembler_(set), is_thumb_(set == InstructionSet::kThumb) {
  const Family family = set == InstructionSet::kPower  ? Family::kPower
                        : set == InstructionSet::kS390 ? Family::kS390
                                                       : Family::kArm32;
  for (const size_t feature : members(all_features(family))) {
    for (const std::string_view word : words(features()[feature].decoder))
      matches_.push_back({feature, cut(word, ":").first, cut(word, ":").second});
  }
}

const FeatureSet* FeatureFinder::needs_of(std::string_view code, const ControlFlow& step) {
  // Capstone would apply an IT to whatever it is asked next.
  if (step.conditional_after != 0) return needs_of({.text = "it", .groups = {"thumb2"}});
  Answer& answer = answers_[(step.encoding * 0x9e3779b97f4a7c15U) >> (64 - kAnswerBits)];
  if (answer.encoding != step.encoding) {
    auto decoded = disassembler_.decode(code.substr(0, step.length), 0);
    // Before Thumb-2, only calls were wide. Capstone does not say so of VFP and NEON instructions.
    if (decoded && is_thumb_ && step.length == 4 && step.flow != Flow::kCall)
      decoded->groups.emplace_back("thumb2");
    answer = {step.encoding, decoded && decoded->length == step.length ? needs_of(*decoded) : nullptr};
  }
  return answer.needs;
}

const FeatureSet* FeatureFinder::needs_of(const Disassembler::Decoded& decoded) {
  FeatureSet needs;
  for (const Match& match : matches_) {
    if (!match.group.empty() && !contains(decoded.groups, match.group)) continue;
    if (match.pattern.empty() || matches_pattern(match.pattern, decoded.mnemonic()) ||
        (!match.group.empty() && matches_pattern(match.pattern, decoded.text)))
      needs.set(match.feature);
  }
  const auto known = std::ranges::find_if(sets_, [&](const auto& each) { return *each == needs; });
  return (known != sets_.end() ? *known : sets_.emplace_back(std::make_unique<FeatureSet>(needs))).get();
}

}  // namespace hostfit::isa
