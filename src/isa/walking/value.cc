#include "isa/walking/value.h"

#include <array>
#include <bit>
#include <cmath>

namespace hostfit::isa {
namespace {

void set_flag(Value& flags, uint64_t flag, bool value) {
  flags.known |= flag;
  flags.bits = value ? flags.bits | flag : flags.bits & ~flag;
}

uint64_t largest(const Value& value) { return value.bits | ~value.known; }

}  // namespace

namespace {

template <typename Float, typename Bits>
std::optional<uint64_t> compute_float(FloatOperation operation, uint64_t first, uint64_t second) {
  const auto a = std::bit_cast<Float>(static_cast<Bits>(first)),
             b = std::bit_cast<Float>(static_cast<Bits>(second));
  const auto bits_of = [](Float number) {
    return std::isnan(number) ? std::nullopt : std::optional<uint64_t>(std::bit_cast<Bits>(number));
  };
  switch (operation) {
    case FloatOperation::kAdd: return bits_of(a + b);
    case FloatOperation::kSubtract: return bits_of(a - b);
    case FloatOperation::kMultiply: return bits_of(a * b);
    case FloatOperation::kDivide: return b == 0 ? std::nullopt : bits_of(a / b);
    case FloatOperation::kCompare:
      return std::isunordered(a, b) ? std::nullopt
                                    : std::optional(a < b    ? kCarryFlag
                                                    : a == b ? kZeroFlag
                                                             : 0);
    case FloatOperation::kFromInteger: return bits_of(static_cast<Float>(static_cast<int64_t>(first)));
    case FloatOperation::kToInteger: break;
  }
  // What does not fit an int depends on the size of the destination.
  return std::abs(a) < Float(INT32_MAX / 2) ? std::optional<uint64_t>(static_cast<int64_t>(a)) : std::nullopt;
}

}  // namespace

Value float_result(FloatOperation operation, const Value& a, const Value& b, unsigned size) {
  const bool are_known = truncate(a, operation == FloatOperation::kFromInteger ? 8 : size).is_known() &&
                         (operation >= FloatOperation::kFromInteger || truncate(b, size).is_known());
  if (!are_known) return kTainted;
  const auto result = size == 4 ? compute_float<float, uint32_t>(operation, a.bits, b.bits)
                                : compute_float<double, uint64_t>(operation, a.bits, b.bits);
  return result ? Value::of(*result) : kTainted;
}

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
  if (condition == Condition::kAlways) return true;
  if (condition == Condition::kEvenParity || condition == Condition::kOddParity) return std::nullopt;
  // Sets of the sixteen states of the flags: those with each flag, and those in which each even condition
  // holds.
  constexpr unsigned kOverflow = 0xaaaa, kCarry = 0xcccc, kZero = 0xf0f0, kSign = 0xff00;
  static constexpr std::array kHolding = {
      kOverflow, kCarry, kZero, kCarry | kZero, kSign, 0U, kSign ^ kOverflow, kZero | (kSign ^ kOverflow)};
  const auto allowed = [&](uint64_t flag, unsigned with) {
    return (flags.known & flag) == 0 ? 0xffff : (flags.bits & flag) != 0 ? with : with ^ 0xffff;
  };
  const unsigned possible = (flags.known & 15) == 15
                                ? 1U << (flags.bits & 15)
                                : allowed(kOverflowFlag, kOverflow) & allowed(kCarryFlag, kCarry) &
                                      allowed(kZeroFlag, kZero) & allowed(kSignFlag, kSign);
  const auto number = static_cast<uint8_t>(condition);
  const unsigned holding = possible & kHolding[number / 2];
  if (holding != 0 && holding != possible) return std::nullopt;
  return (holding != 0) != (number % 2 != 0);
}

}  // namespace hostfit::isa
