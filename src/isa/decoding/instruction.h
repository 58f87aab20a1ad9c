// Instructions of either architecture in one form: where control goes, what the CPU must have, and what
// happens to integers and pointers. Whatever else an instruction computes is unknown.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/features.h"
#include "isa/walking/value.h"

namespace hostfit::isa {

// Where a value is kept. 0 to 31 are the general registers, by their numbers in the encoding.
using Slot = uint8_t;
// The two halves of the first vector registers, through which compilers copy and clear structures.
constexpr Slot kFirstVector = 32;
constexpr unsigned kVectorCount = 8;
// Bytes 16 to 31 of x86's, likewise.
constexpr Slot kFirstUpperVector = kFirstVector + 2 * kVectorCount;
constexpr Slot kFlags = kFirstUpperVector + 2 * kVectorCount;
constexpr Slot kRegisterCount = kFlags + 1;
// The rest last for one instruction.
constexpr Slot kNextAddress = kRegisterCount;
constexpr Slot kDisplacement = kNextAddress + 1;
constexpr Slot kImmediate = kDisplacement + 1;
constexpr Slot kDestination = kImmediate + 1;  // of an indirect jump or call
constexpr Slot kTested = kDestination + 1;     // the flags of a branch that makes its own test
constexpr Slot kOwnNumber = kTested + 1;       // the `number` of the effect that reads it
constexpr Slot kFirstTemporary = kOwnNumber + 1;
constexpr Slot kSlotCount = kFirstTemporary + 24;

// `result = a OP b`, cut to `size` bytes.
struct Effect {
  enum class Operation : uint8_t {
    kConstant,  // `number`
                // These are cut to `size`.
    kForget,
    kMove,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,  // without sign
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
    kShiftRightSigned,

    kSignExtend,  // from `size` bytes to 8
    kMergeBits,   // a, with the bits `number` of b
    kSelect,      // a if the Condition `number` holds, or else b
    kLoad,        // from a + b
    kStore,       // `result` is written to a + b
    kResultFlags,
    kSumFlags,
    kDifferenceFlags,
    kFloat,  // the FloatOperation `number`, on numbers of `size` bytes
    // These touch more than their operands.
    kFillString,  // x86's rep stos
    kCopyString,  // and rep movs
    kCpuid,
    kEnabledState,
  };
  Operation operation;
  uint8_t size = 8;
  Slot result = 0;
  Slot a = 0;
  Slot b = 0;
  uint64_t number = 0;
};

// Collects the effects of one instruction.
class EffectList {
 public:
  explicit EffectList(std::vector<Effect>& effects) : effects_(effects) { effects.clear(); }

  void put(Slot result, Effect::Operation operation, unsigned size, Slot a = 0, Slot b = 0,
           uint64_t number = 0) {
    effects_.push_back({operation, static_cast<uint8_t>(size), result, a, b, number});
  }
  // A copy of what has just been computed, into a temporary, is folded into that computation.
  void move(Slot result, unsigned size, Slot value) {
    using enum Effect::Operation;
    Effect* last = effects_.empty() ? nullptr : &effects_.back();
    const bool is_cut = last != nullptr && last->size <= size &&
                        (last->operation == kLoad || last->operation == kMove || last->operation == kAdd);
    if (is_cut && last->result == value && value >= kFirstTemporary) {
      last->result = result;
    } else {
      put(result, kMove, size, value);
    }
  }
  // The same, into a temporary. They are reused in turn, and no value is needed for that long.
  Slot make(Effect::Operation operation, unsigned size, Slot a = 0, Slot b = 0, uint64_t number = 0) {
    const auto result = static_cast<Slot>(kFirstTemporary + used_++ % (kSlotCount - kFirstTemporary));
    put(result, operation, size, a, b, number);
    return result;
  }
  Slot constant(uint64_t number) { return make(Effect::Operation::kConstant, 8, 0, 0, number); }
  Slot unknown() { return make(Effect::Operation::kForget, 8); }
  Slot select(Condition condition, Slot a, Slot b) {
    return make(Effect::Operation::kSelect, 8, a, b, static_cast<uint64_t>(condition));
  }

 private:
  std::vector<Effect>& effects_;
  unsigned used_ = 0;
};

enum class Flow : uint8_t { kNext, kJump, kBranch, kCall, kReturn, kTrap };

// How an instruction encodes its work on vector registers, which tells how its function was compiled.
enum class VectorEncoding : uint8_t { kNone, kSse, kAvx };

// What instructions share when they differ only in their numbers.
struct Form {
  FeatureSet needs;
  uint8_t length = 0;
  Flow flow = Flow::kNext;
  Condition condition = Condition::kAlways;
  Slot tested = kFlags;
  bool has_needs = false;
  bool has_target = false;  // a direct jump or call, or an address that is taken
  bool tests_cpu = false;
  VectorEncoding vectors = VectorEncoding::kNone;
};

struct Instruction {
  const Form* form = nullptr;  // valid until the decoder's next use
  uint64_t target = 0;
  uint64_t displacement = 0;
  uint64_t immediate = 0;
};

class Decoder {
 public:
  // This thread's decoder. They remember what they have seen, so they are kept.
  static Decoder& of(Family family);
  virtual ~Decoder() = default;

  // False when `code` does not start with an instruction.
  virtual bool decode(std::string_view code, uint64_t address, Instruction& instruction) = 0;
  // Of the instruction that was decoded last, which `code` starts with.
  virtual std::span<const Effect> effects(std::string_view code) = 0;
  virtual std::string text(std::string_view code, uint64_t address) = 0;
};

// The registers of the calling convention.
struct Convention {
  Slot stack;
  Slot result;
  std::vector<Slot> arguments;
  std::vector<Slot> preserved;
  uint64_t pushed_by_call;

  static const Convention& of(Family family);
};

}  // namespace hostfit::isa
