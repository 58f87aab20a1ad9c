#include "isa/value.h"

namespace hostfit::isa {
namespace {

void set_flag(Value& flags, uint64_t flag, bool value) {
  flags.known |= flag;
  flags.bits = value ? flags.bits | flag : flags.bits & ~flag;
}

uint64_t largest(const Value& value) { return value.bits | ~value.known; }

}  // namespace

Value flags_of_result(const Value& result, unsigned size) {
  const Value value = truncate(result, size);
  Value flags{0, ~(kZeroFlag | kSignFlag), value.tainted};
  if (value.bits != 0 || value.is_known()) set_flag(flags, kZeroFlag, value.bits == 0);
  if ((value.known & sign_of(size)) != 0) set_flag(flags, kSignFlag, (value.bits & sign_of(size)) != 0);
  return flags;
}

Value flags_of_sum(const Value& a, const Value& b, unsigned size) {
  const Value left = truncate(a, size);
  const Value right = truncate(b, size);
  if (!left.is_known() || !right.is_known()) {
    // AArch64 compares with a negative number by adding its opposite.
    Value flags = flags_of_difference(left, right.is_known() ? Value::of(-right.bits) : right, size);
    flags.known &= right.is_known() ? kZeroFlag : 0;
    flags.bits &= flags.known;
    return flags;
  }
  const uint64_t sum = (left.bits + right.bits) & mask_of(size);
  Value flags = flags_of_result(Value::of(sum), size);
  set_flag(flags, kCarryFlag, sum < left.bits);
  set_flag(flags, kOverflowFlag, (~(left.bits ^ right.bits) & (left.bits ^ sum) & sign_of(size)) != 0);
  return flags;
}

Value flags_of_difference(const Value& a, const Value& b, unsigned size) {
  const Value left = truncate(a, size);
  const Value right = truncate(b, size);
  if (right.is(0)) return flags_of_result(left, size);
  if (left.is_known() && right.is_known()) {
    const uint64_t difference = left.bits - right.bits;
    Value flags = flags_of_result(Value::of(difference), size);
    set_flag(flags, kCarryFlag, left.bits < right.bits);
    set_flag(flags, kOverflowFlag,
             ((left.bits ^ right.bits) & (left.bits ^ difference) & sign_of(size)) != 0);
    return flags;
  }
  Value flags = derived(0, 0, left, right);
  if (bit_xor(left, right).bits != 0) set_flag(flags, kZeroFlag, false);
  if (const bool below = largest(left) < right.bits; below || left.bits >= largest(right))
    set_flag(flags, kCarryFlag, below);
  return flags;
}

std::optional<bool> holds(Condition condition, const Value& flags) {
  const auto flag = [&](uint64_t mask) {
    return (flags.known & mask) != 0 ? Value::of((flags.bits & mask) != 0 ? 1 : 0) : Value{0, ~uint64_t{1}};
  };
  const auto number = static_cast<uint8_t>(condition);
  Value result;
  switch (static_cast<Condition>(number & ~1)) {
    case Condition::kOverflow: result = flag(kOverflowFlag); break;
    case Condition::kBelow: result = flag(kCarryFlag); break;
    case Condition::kEqual: result = flag(kZeroFlag); break;
    case Condition::kBelowOrEqual: result = bit_or(flag(kCarryFlag), flag(kZeroFlag)); break;
    case Condition::kNegative: result = flag(kSignFlag); break;
    case Condition::kLess: result = bit_xor(flag(kSignFlag), flag(kOverflowFlag)); break;
    case Condition::kLessOrEqual:
      result = bit_or(flag(kZeroFlag), bit_xor(flag(kSignFlag), flag(kOverflowFlag)));
      break;
    case Condition::kAlways: return true;
    default: break;
  }
  if (!result.is_known()) return std::nullopt;
  return (result.bits != 0) != ((number & 1) != 0);
}

}  // namespace hostfit::isa
