// Joined effects must leave what the separate ones do. A small interpreter of plain numbers is the judge.
#include <array>
#include <map>

#include "catch.h"
#include "dice.h"
#include "isa/decoding/simplify.h"

using namespace hostfit::isa;

namespace {

struct PlainMachine {
  std::array<uint64_t, kSlotCount> slots{};
  std::map<uint64_t, uint64_t> memory;

  void run(const std::vector<Effect>& effects) {
    using enum Effect::Operation;
    for (const Effect& effect : effects) {
      slots[kOwnNumber] = effect.number;
      const uint64_t a = slots.at(effect.a), b = slots.at(effect.b), mask = mask_of(effect.size);
      uint64_t& result = slots.at(effect.result);
      switch (effect.operation) {
        case kConstant: result = effect.number; break;
        case kMove: result = a & mask; break;
        case kAdd: result = (a + b) & mask; break;
        case kSubtract: result = (a - b) & mask; break;
        case kSignExtend: result = sign_extend(Value::of(a), effect.size).bits; break;
        case kMergeBits: result = (a & ~effect.number) | (b & effect.number); break;
        case kSelect: result = (slots[kFlags] ^ effect.number) % 2 == 0 ? a : b; break;
        case kLoad: result = (memory.contains(a + b) ? memory[a + b] : ~(a + b)) & mask; break;
        case kStore: memory[a + b] = result & mask; break;
        default: result = flags_of_difference(Value::of(a), Value::of(b), effect.size).bits;
      }
    }
  }
};

constexpr std::array<Slot, 4> kLastingSlots = {0, 1, kFlags, kDestination};

Effect any_effect(hostfit::test::Dice& dice) {
  using enum Effect::Operation;
  const auto slot = [&] {
    return dice.flip() ? dice.pick(kLastingSlots) : static_cast<Slot>(kFirstTemporary + dice.below(2));
  };
  return {dice.pick(std::array{kConstant, kMove, kMove, kAdd, kSubtract, kSignExtend, kMergeBits, kSelect,
                               kLoad, kStore, kDifferenceFlags}),
          dice.pick(std::array<uint8_t, 3>{1, 4, 8}),
          slot(),
          slot(),
          slot(),
          dice.number()};
}

}  // namespace

TEST_CASE("simplified effects leave the same registers and memory") {
  hostfit::test::Dice dice(5);
  size_t disagreements = 0, saved = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::vector<Effect> effects = dice.some(8, [&] { return any_effect(dice); });
    const std::vector<Effect> shorter = simplified(effects);
    saved += effects.size() - shorter.size();
    PlainMachine separate;
    for (uint64_t& slot : separate.slots) slot = dice.number();
    PlainMachine joined = separate;
    separate.run(effects);
    joined.run(shorter);
    disagreements += separate.memory != joined.memory ? 1 : 0;
    for (const Slot slot : kLastingSlots)
      disagreements += separate.slots.at(slot) != joined.slots.at(slot) ? 1 : 0;
  }
  CHECK(disagreements == 0);
  CHECK(saved > 5000);
}

TEST_CASE("effects that touch more than their operands are not joined") {
  using enum Effect::Operation;
  for (const auto operation : {kFillString, kCopyString, kCpuid, kEnabledState})
    CHECK_FALSE(can_simplify(std::array{Effect{kMove}, Effect{operation}}));
  CHECK(can_simplify(std::array{Effect{kStore}, Effect{kDifferenceFlags}}));
}
