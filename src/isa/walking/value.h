// A 64-bit value of which only some bits may be known. Every operation keeps what it can prove.
#pragma once

#include <cstdint>
#include <optional>

namespace hostfit::isa {

constexpr uint64_t kAllBits = ~uint64_t{0};

struct Value {
  uint64_t bits = 0;  // zero where not known
  uint64_t known = 0;
  bool tainted = false;  // the unknown bits may come from a CPU test

  static constexpr Value of(uint64_t number) { return {number, kAllBits}; }
  constexpr bool is_known() const { return known == kAllBits; }
  constexpr bool is(uint64_t number) const { return is_known() && bits == number; }
  constexpr bool is_tainted() const { return tainted && !is_known(); }
};

// An argument, or anything else that says nothing about the CPU.
constexpr Value kUnknownValue;
constexpr Value kTainted{0, 0, true};

// Sizes are in bytes.
constexpr uint64_t mask_of(unsigned size) { return size >= 8 ? kAllBits : (uint64_t{1} << (8 * size)) - 1; }
constexpr uint64_t sign_of(unsigned size) { return uint64_t{1} << (8 * size - 1); }

constexpr Value derived(uint64_t bits, uint64_t known, const Value& a, const Value& b) {
  return {bits & known, known, a.is_tainted() || b.is_tainted()};
}
constexpr Value truncate(const Value& a, unsigned size) {
  return {a.bits & mask_of(size), a.known | ~mask_of(size), a.tainted};
}
constexpr Value bit_and(const Value& a, const Value& b) {
  return derived(a.bits & b.bits, (a.known & b.known) | (a.known & ~a.bits) | (b.known & ~b.bits), a, b);
}
constexpr Value bit_or(const Value& a, const Value& b) {
  return derived(a.bits | b.bits, (a.known & b.known) | a.bits | b.bits, a, b);
}
constexpr Value bit_xor(const Value& a, const Value& b) {
  return derived(a.bits ^ b.bits, a.known & b.known, a, b);
}
// A carry goes upwards, so the bits of a sum, difference or product below the first unknown one are right.
constexpr Value arithmetic(uint64_t result, const Value& a, const Value& b) {
  const uint64_t both = a.known & b.known;
  return derived(result, both & ~(both + 1), a, b);
}
constexpr Value add(const Value& a, const Value& b) { return arithmetic(a.bits + b.bits, a, b); }
constexpr Value subtract(const Value& a, const Value& b) { return arithmetic(a.bits - b.bits, a, b); }
constexpr Value multiply(const Value& a, const Value& b) { return arithmetic(a.bits * b.bits, a, b); }
// `count` is below 64.
constexpr Value shift_left(const Value& a, unsigned count) {
  return {a.bits << count, ~(~a.known << count), a.tainted};
}
constexpr Value shift_right(const Value& a, unsigned count) {
  return {a.bits >> count, ~(~a.known >> count), a.tainted};
}
constexpr Value shift_right_signed(const Value& a, unsigned count) {
  return {static_cast<uint64_t>(static_cast<int64_t>(a.bits) >> count),
          static_cast<uint64_t>(static_cast<int64_t>(a.known) >> count), a.tainted};
}
constexpr Value sign_extend(const Value& a, unsigned size) {
  return shift_right_signed(shift_left(a, 64 - 8 * size), 64 - 8 * size);
}
// `whole`, with the bits of `mask` taken from `part`.
constexpr Value merge_bits(const Value& whole, const Value& part, uint64_t mask) {
  return bit_or(bit_and(whole, Value::of(~mask)), bit_and(part, Value::of(mask)));
}
// One or the other. Which it is may be what a CPU test decided.
constexpr Value merge(const Value& a, const Value& b) {
  const uint64_t known = a.known & b.known & ~(a.bits ^ b.bits);
  return {a.bits & known, known, a.tainted || b.tainted || known != (a.known & b.known)};
}

// The flags are a Value too. The carry is x86's: a subtraction sets it when it borrows.
constexpr uint64_t kOverflowFlag = 1, kCarryFlag = 2, kZeroFlag = 4, kSignFlag = 8;

// In the order of x86's encoding, where each odd one is the opposite of the one before.
enum class Condition : uint8_t {
  kOverflow,
  kNoOverflow,
  kBelow,
  kAboveOrEqual,
  kEqual,
  kNotEqual,
  kBelowOrEqual,
  kAbove,
  kNegative,
  kNotNegative,
  kEvenParity,
  kOddParity,
  kLess,
  kGreaterOrEqual,
  kLessOrEqual,
  kGreater,
  kAlways,
};

// Enough for the hash tables that keep their load as a float. Integers have 64 bits and a sign.
enum class FloatOperation : uint8_t {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kCompare,
  kFromInteger,
  kToInteger
};
Value float_result(FloatOperation operation, const Value& a, const Value& b, unsigned size);

Value flags_of_result(const Value& result, unsigned size);
Value flags_of_sum(const Value& a, const Value& b, unsigned size);
Value flags_of_difference(const Value& a, const Value& b, unsigned size);
// Nothing when the flags do not decide it.
std::optional<bool> holds(Condition condition, const Value& flags);

}  // namespace hostfit::isa
