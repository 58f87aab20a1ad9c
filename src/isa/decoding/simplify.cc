#include "isa/decoding/simplify.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <ranges>
#include <utility>

namespace hostfit::isa {
namespace {

bool reads_first(const Effect& effect) {
  return effect.operation != Effect::Operation::kConstant && effect.operation != Effect::Operation::kForget;
}

bool reads_second(const Effect& effect) {
  using enum Effect::Operation;
  const Effect::Operation operation = effect.operation;
  return reads_first(effect) && operation != kMove && operation != kSignExtend && operation != kResultFlags;
}

// Whether the bytes of its result above its size are zero.
bool is_cut_to_size(const Effect& effect) {
  using enum Effect::Operation;
  return (effect.operation >= kForget && effect.operation <= kShiftRightSigned) || effect.operation == kLoad;
}

// An operand that is a constant moves into the effect that reads it.
void fold_constants(std::vector<Effect>& effects) {
  using enum Effect::Operation;
  std::bitset<kSlotCount> is_constant;
  std::array<uint64_t, kSlotCount> numbers{};
  for (Effect& effect : effects) {
    const bool has_a = reads_first(effect) && is_constant[effect.a];
    const bool has_b = reads_second(effect) && is_constant[effect.b];
    const bool has_own_number =
        effect.operation == kMergeBits || effect.operation == kSelect || effect.operation == kFloat;
    if (has_a && (effect.operation == kMove || (effect.operation == kAdd && has_b))) {
      const uint64_t sum = numbers[effect.a] + (has_b ? numbers[effect.b] : 0);
      effect = {.operation = kConstant, .result = effect.result, .number = sum & mask_of(effect.size)};
    } else if ((has_a || has_b) && !has_own_number) {
      effect.number = numbers[std::exchange(has_b ? effect.b : effect.a, kOwnNumber)];
    }
    if (effect.operation == kStore) continue;
    is_constant[effect.result] = effect.operation == kConstant;
    numbers[effect.result] = effect.number;
  }
}

}  // namespace

bool can_simplify(std::span<const Effect> effects) {
  return std::ranges::none_of(
      effects, [](const Effect& effect) { return effect.operation >= Effect::Operation::kFillString; });
}

// From the last to the first, it keeps what is read later. Most flags are not.
std::vector<Effect> simplified(std::vector<Effect> effects) {
  using enum Effect::Operation;
  fold_constants(effects);
  auto wanted = ~std::bitset<kSlotCount>() >> (kSlotCount - kRegisterCount);
  wanted.set(kDestination).set(kTested);
  std::vector<Effect> kept;
  kept.reserve(effects.size());
  bool copies_for_last_time = false;  // the effect that was kept last
  for (Effect effect : std::views::reverse(effects)) {
    const bool is_store = effect.operation == kStore;
    if (!is_store && !wanted[effect.result]) continue;
    wanted[effect.result] = is_store;
    if (copies_for_last_time && !is_store && kept.back().a == effect.result &&
        (kept.back().size == 8 || (is_cut_to_size(effect) && effect.size <= kept.back().size))) {
      effect.result = kept.back().result;
      kept.pop_back();
    }
    copies_for_last_time = effect.operation == kMove && !wanted[effect.a];
    if (reads_first(effect)) wanted.set(effect.a);
    if (reads_second(effect)) wanted.set(effect.b);
    if (effect.operation == kSelect) wanted.set(kFlags);
    kept.push_back(effect);
  }
  return {kept.rbegin(), kept.rend()};
}

}  // namespace hostfit::isa
