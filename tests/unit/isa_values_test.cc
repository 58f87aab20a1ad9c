// A partly known value stands for a set of numbers. An operation is sound when, for any numbers from the sets
// of its operands, the real result is in the set of its result.
#include <fmt/format.h>

#include <array>
#include <random>

#include "catch.h"
#include "isa/walking/value.h"

using namespace hostfit::isa;

namespace {

constexpr int kRounds = 20'000;
constexpr std::array kSizes = {1U, 2U, 4U, 8U};

// A number, and a value that knows some of its bits.
struct Sample {
  uint64_t number;
  Value value;
};

class Sampler {
 public:
  unsigned below(unsigned limit) { return random_() % limit; }

  // Carries, signs and equality hardly ever show among uniform numbers.
  uint64_t number() {
    switch (below(5)) {
      case 0: return below(4);
      case 1: return -uint64_t{below(4)};
      case 2: return sign_of(kSizes.at(below(4))) - below(2);
      case 3: return random_() >> below(64);
      default: return random_();
    }
  }

  Sample hide(uint64_t whole) {
    const uint64_t known = below(3) == 0 ? kAllBits : below(2) == 0 ? number() : ~number();
    return {whole, {whole & known, known, below(2) == 0}};
  }

  std::pair<Sample, Sample> pair() {
    const Sample a = hide(number());
    return {a, hide(below(4) == 0 ? a.number + below(3) - 1 : below(6) == 0 ? -a.number : number())};
  }

 private:
  std::mt19937_64 random_{11};
};

bool allows(const Value& value, uint64_t number) { return (number & value.known) == value.bits; }

int64_t as_signed(uint64_t number, unsigned size) {
  return static_cast<int64_t>(number << (64 - 8 * size)) >> (64 - 8 * size);
}

uint64_t flags_from(uint64_t result, unsigned size, bool carry, bool overflow) {
  return ((result & mask_of(size)) == 0 ? kZeroFlag : 0) | (as_signed(result, size) < 0 ? kSignFlag : 0) |
         (carry ? kCarryFlag : 0) | (overflow ? kOverflowFlag : 0);
}

// Checks `property(a, b, size, count)` for many samples, and stops at the first for which it fails.
template <typename Property>
void check_for_samples(const Property& property) {
  Sampler sampler;
  std::string counterexample;
  for (int round = 0; round < kRounds && counterexample.empty(); ++round) {
    const auto [a, b] = sampler.pair();
    const unsigned size = kSizes.at(sampler.below(4)), count = sampler.below(64);
    if (property(a, b, size, count)) continue;
    counterexample = fmt::format("{:#x} known {:#x}, {:#x} known {:#x}, size {}, count {}", a.number,
                                 a.value.known, b.number, b.value.known, size, count);
  }
  INFO(counterexample);
  CHECK(counterexample.empty());
}

// It allows the real result, and is exact when the operands are.
bool is_sound(const Value& result, uint64_t real, const Sample& a, const Sample& b) {
  return allows(result, real) && (result.is_known() || !a.value.is_known() || !b.value.is_known());
}

}  // namespace

TEST_CASE("logic and arithmetic on partly known values allow the real result") {
  check_for_samples([](Sample a, Sample b, unsigned, unsigned) {
    return is_sound(bit_and(a.value, b.value), a.number & b.number, a, b) &&
           is_sound(bit_or(a.value, b.value), a.number | b.number, a, b) &&
           is_sound(bit_xor(a.value, b.value), a.number ^ b.number, a, b);
  });
  check_for_samples([](Sample a, Sample b, unsigned, unsigned) {
    return is_sound(add(a.value, b.value), a.number + b.number, a, b) &&
           is_sound(subtract(a.value, b.value), a.number - b.number, a, b) &&
           is_sound(multiply(a.value, b.value), a.number * b.number, a, b);
  });
}

TEST_CASE("shifts and changes of size allow the real result") {
  check_for_samples([](Sample a, Sample, unsigned, unsigned count) {
    return is_sound(shift_left(a.value, count), a.number << count, a, a) &&
           is_sound(shift_right(a.value, count), a.number >> count, a, a) &&
           is_sound(shift_right_signed(a.value, count), as_signed(a.number, 8) >> count, a, a);
  });
  check_for_samples([](Sample a, Sample, unsigned size, unsigned) {
    return is_sound(truncate(a.value, size), a.number & mask_of(size), a, a) &&
           is_sound(sign_extend(a.value, size), as_signed(a.number, size), a, a);
  });
}

TEST_CASE("a merged value allows both of its sources") {
  check_for_samples([](Sample a, Sample b, unsigned size, unsigned count) {
    const Value both = merge(a.value, b.value);
    const uint64_t mask = mask_of(size) << count;
    return allows(both, a.number) && allows(both, b.number) &&
           is_sound(merge_bits(a.value, b.value, mask), (a.number & ~mask) | (b.number & mask), a, b);
  });
  CHECK(merge(Value::of(6), Value::of(6)).is(6));
  // A CPU test may have chosen between two constants.
  CHECK(merge(Value::of(0), Value::of(1)).is_tainted());
  CHECK_FALSE(merge(kUnknownValue, Value::of(1)).is_tainted());
}

TEST_CASE("what is not known of a result is tainted if an operand was") {
  check_for_samples([](Sample a, Sample b, unsigned, unsigned) {
    const bool is_tainted = a.value.is_tainted() || b.value.is_tainted();
    for (const auto operation : {bit_and, bit_or, bit_xor, add, subtract, multiply}) {
      const Value result = operation(a.value, b.value);
      if (!result.is_known() && result.is_tainted() != is_tainted) return false;
    }
    return true;
  });
}

TEST_CASE("a test of one known bit is decided among unknown ones") {
  const Value cpuid{uint64_t{1} << 28, (uint64_t{1} << 28) | (uint64_t{1} << 12), true};
  const auto is_clear = [&](unsigned bit) {
    return holds(Condition::kEqual, flags_of_result(bit_and(cpuid, Value::of(uint64_t{1} << bit)), 4));
  };
  CHECK(is_clear(28) == false);
  CHECK(is_clear(12) == true);
  CHECK_FALSE(is_clear(5).has_value());
}

TEST_CASE("flags allow those of the real operation") {
  check_for_samples([](Sample a, Sample, unsigned size, unsigned) {
    return is_sound(flags_of_result(a.value, size), flags_from(a.number, size, false, false), a, a);
  });
  check_for_samples([](Sample a, Sample b, unsigned size, unsigned) {
    const uint64_t sum = a.number + b.number;
    const bool carries = (a.number & mask_of(size)) > (~b.number & mask_of(size));
    int64_t exact = 0;
    const bool overflows =
        __builtin_add_overflow(as_signed(a.number, size), as_signed(b.number, size), &exact) ||
        exact != as_signed(sum, size);
    return is_sound(flags_of_sum(a.value, b.value, size), flags_from(sum, size, carries, overflows), a, b);
  });
}

TEST_CASE("a condition after a comparison is right, or undecided") {
  check_for_samples([](Sample a, Sample b, unsigned size, unsigned) {
    using enum Condition;
    const uint64_t left = a.number & mask_of(size), right = b.number & mask_of(size);
    const int64_t signed_left = as_signed(left, size), signed_right = as_signed(right, size);
    int64_t exact = 0;
    const bool overflows =
        __builtin_sub_overflow(signed_left, signed_right, &exact) || exact != as_signed(left - right, size);
    const Value flags = flags_of_difference(a.value, b.value, size);
    const auto is_right = [&](Condition condition, Condition opposite, bool real) {
      const auto answer = holds(condition, flags);
      if (!answer) return !holds(opposite, flags) && !(a.value.is_known() && b.value.is_known());
      return answer == real && holds(opposite, flags) == !real;
    };
    return is_right(kEqual, kNotEqual, left == right) && is_right(kBelow, kAboveOrEqual, left < right) &&
           is_right(kBelowOrEqual, kAbove, left <= right) &&
           is_right(kLess, kGreaterOrEqual, signed_left < signed_right) &&
           is_right(kLessOrEqual, kGreater, signed_left <= signed_right) &&
           is_right(kNegative, kNotNegative, as_signed(left - right, size) < 0) &&
           is_right(kOverflow, kNoOverflow, overflows);
  });
}

TEST_CASE("parity is never decided, and `always` always is") {
  CHECK_FALSE(holds(Condition::kEvenParity, Value::of(0)).has_value());
  CHECK_FALSE(holds(Condition::kOddParity, Value::of(0)).has_value());
  CHECK(holds(Condition::kAlways, kTainted) == true);
}
