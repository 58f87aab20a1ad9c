// What AArch64 instructions do to integers and pointers. The masks select Arm's encoding classes.
#include <bit>

#include "isa/decoding/aarch64.h"

namespace hostfit::isa {
namespace {

constexpr uint64_t low_bits(unsigned count) { return count >= 64 ? kAllBits : (uint64_t{1} << count) - 1; }

// The immediate of a logical instruction: a rotated run of ones, repeated.
uint64_t logical_immediate(BitFields word) {
  const unsigned width = std::bit_floor((word.field(22, 1) << 6) | (~word.field(10, 6) & 63) | 1);
  const uint64_t ones = low_bits((word.field(10, 6) & (width - 1)) + 1);
  const unsigned turn = word.field(16, 6) & (width - 1);
  uint64_t pattern = turn == 0 ? ones : ((ones >> turn) | (ones << (width - turn))) & low_bits(width);
  for (unsigned filled = width; filled < 64; filled *= 2) pattern |= pattern << filled;
  return pattern;
}

class ArmLifter {
  using enum Effect::Operation;

 public:
  ArmLifter(BitFields word, std::vector<Effect>& effects)
      : word_(word),
        list_(effects),
        size_(word.bit(31) ? 8 : 4),
        rd_(word.field(0, 5)),
        rn_(word.field(5, 5)),
        rm_(word.field(16, 5)) {}

  void lift() {
    if (word_.is(0x1c000000, 0x10000000)) return lift_immediate();
    if (word_.is(0x1c000000, 0x14000000)) return lift_control();
    if (word_.is(0x0a000000, 0x08000000)) return lift_memory();
    if (word_.is(0x0e000000, 0x0a000000)) return lift_registers();
    lift_vector();
  }

 private:
  // Register 31 is the stack pointer in some operands, and zero in these.
  Slot read(Slot number) { return number == 31 ? list_.constant(0) : number; }
  void write(Slot number, Slot value, unsigned size) {
    if (number != 31) list_.put(number, kMove, size, value);
  }
  void write_vector(Slot number, Slot value, unsigned half) {
    if (number < kVectorCount) list_.put(kFirstVector + 2 * number + half, kMove, 8, value);
  }
  Slot with(Effect::Operation operation, Slot a, uint64_t number) {
    return list_.make(operation, size_, a, list_.constant(number));
  }
  Slot here() { return list_.make(kSubtract, 8, kNextAddress, list_.constant(4)); }

  Slot sum_flags(bool subtracts, Slot a, Slot b) {
    if (subtracts) return list_.make(kDifferenceFlags, size_, a, b);
    // Arm's carry is the opposite of a borrow, and conditions are kept in terms of the borrow.
    return with(kXor, list_.make(kSumFlags, size_, a, b), kCarryFlag);
  }

  void add_or_subtract(Slot a, Slot b, bool may_write_stack) {
    const Slot result = list_.make(word_.bit(30) ? kSubtract : kAdd, size_, a, b);
    if (word_.bit(29)) list_.put(kFlags, kMove, 8, sum_flags(word_.bit(30), a, b));
    may_write_stack && !word_.bit(29) ? list_.put(rd_, kMove, size_, result) : write(rd_, result, size_);
  }

  void logic(Slot b, bool may_write_stack) {
    constexpr std::array kOperations = {kAnd, kOr, kXor, kAnd};
    const bool sets_flags = word_.field(29, 2) == 3;
    const Slot result = list_.make(kOperations.at(word_.field(29, 2)), size_, read(rn_), b);
    if (sets_flags)
      list_.put(kFlags, kXor, 8, list_.make(kResultFlags, size_, result), list_.constant(kCarryFlag));
    may_write_stack && !sets_flags ? list_.put(rd_, kMove, size_, result) : write(rd_, result, size_);
  }

  void move_bit_field() {
    const unsigned turn = word_.field(16, 6);
    const unsigned last = word_.field(10, 6);
    const unsigned position = last >= turn ? 0 : (8 * size_ - turn) % 64;
    const unsigned width = last >= turn ? last - turn + 1 : last + 1;
    const Slot at_top = list_.make(kShiftLeft, 8, read(rn_), list_.constant(63 - last));
    const Slot field = list_.make(word_.field(29, 2) == 0 ? kShiftRightSigned : kShiftRight, 8, at_top,
                                  list_.constant(64 - width));
    Slot result = with(kShiftLeft, field, position);
    if (word_.field(29, 2) == 1)
      result = list_.make(kMergeBits, 8, read(rd_), result, low_bits(width) << position);
    write(rd_, result, size_);
  }

  void lift_immediate() {
    switch (word_.field(23, 3)) {
      case 0:
      case 1: {  // adr, adrp
        const uint64_t distance = word_.signed_field(5, 19) * 4 + word_.field(29, 2);
        const Slot base = word_.bit(31) ? with(kAnd, here(), ~uint64_t{0xfff}) : here();
        return write(rd_, list_.make(kAdd, 8, base, list_.constant(distance << (word_.bit(31) ? 12 : 0))), 8);
      }
      case 2:
        return add_or_subtract(rn_, list_.constant(word_.field(10, 12) << (word_.bit(22) ? 12 : 0)), true);
      case 4: return logic(list_.constant(logical_immediate(word_)), true);
      case 5: {  // movn, movz, movk
        const unsigned position = 16 * word_.field(21, 2);
        const uint64_t number = uint64_t{word_.field(5, 16)} << position;
        const Slot value = list_.constant(word_.bit(30) ? number : ~number);
        return write(
            rd_,
            word_.bit(29) ? list_.make(kMergeBits, 8, read(rd_), value, uint64_t{0xffff} << position) : value,
            size_);
      }
      case 6: return move_bit_field();
      default: return write(rd_, list_.unknown(), size_);
    }
  }

  void lift_control() {
    if (word_.is(0x7e000000, 0x34000000)) {  // cbz
      list_.put(kTested, kResultFlags, size_, read(rd_));
    } else if (word_.is(0x7e000000, 0x36000000)) {  // tbz
      const uint64_t mask = uint64_t{1} << (32 * word_.field(31, 1) + word_.field(19, 5));
      list_.put(kTested, kResultFlags, size_, with(kAnd, read(rd_), mask));
    } else if (word_.is(0xfe000000, 0xd6000000)) {
      list_.put(kDestination, kMove, 8, read(rn_));
    } else if (word_.is(0xffe00000, 0xd5200000)) {  // mrs, sysl
      write(rd_, list_.unknown(), 8);
    } else if (word_.is(0xffe0001f, 0xd4000001)) {  // svc
      write(0, list_.unknown(), 8);
    } else if (word_.is(0xffc00000, 0xd5000000) && !word_.is(0xffffe000, 0xd5032000)) {  // msr, not a hint
      list_.put(kFlags, kForget, 8);
    }
  }

  Slot shifted(Slot value, Slot count, unsigned kind) {
    constexpr std::array kShifts = {kShiftLeft, kShiftRight, kShiftRightSigned, kForget};
    return list_.make(kShifts.at(kind), size_, value, count);
  }

  Slot extended_index(unsigned shift) {
    const Slot value = list_.make(word_.bit(15) ? kSignExtend : kMove, 1U << word_.field(13, 2), read(rm_));
    return list_.make(kShiftLeft, 8, value, list_.constant(shift));
  }

  void lift_registers() {
    if (word_.is(0x1f200000, 0x0b200000))
      return add_or_subtract(rn_, extended_index(word_.field(10, 3)), true);
    if (!word_.bit(28)) {
      const Slot b = shifted(read(rm_), list_.constant(word_.field(10, 6)), word_.field(22, 2));
      if (word_.bit(24)) return add_or_subtract(read(rn_), b, false);
      return logic(word_.bit(21) ? with(kXor, b, kAllBits) : b, false);
    }
    const Condition condition = arm_condition(word_.field(12, 4));
    if (word_.is(0x1fe00000, 0x1a400000)) {  // ccmp
      const Slot compared =
          sum_flags(word_.bit(30), read(rn_), word_.bit(11) ? list_.constant(rm_) : read(rm_));
      const Slot otherwise = list_.constant(word_.field(0, 4) ^ kCarryFlag);
      return list_.put(kFlags, kMove, 8, list_.select(condition, compared, otherwise));
    }
    if (word_.is(0x1fe00000, 0x1a800000)) {  // csel, csinc, csinv, csneg
      const Slot b = with(kAdd, with(kXor, read(rm_), word_.bit(30) ? kAllBits : 0), word_.field(10, 1));
      return write(rd_, list_.select(condition, read(rn_), b), size_);
    }
    if (word_.is(0x7fe0f000, 0x1ac02000))  // shifts by a register
      return write(rd_, shifted(read(rn_), with(kAnd, read(rm_), 8 * size_ - 1), word_.field(10, 2)), size_);
    if (word_.is(0x7fe0fc00, 0x1ac00800))
      return write(rd_, list_.make(kDivide, size_, read(rn_), read(rm_)), size_);
    if (word_.is(0x7f400000, 0x1b000000)) {  // madd, msub, and their widening forms
      const auto factor = [&](Slot number) {
        return word_.bit(21) ? list_.make(word_.bit(23) ? kMove : kSignExtend, 4, read(number))
                             : read(number);
      };
      const Slot product = list_.make(kMultiply, size_, factor(rn_), factor(rm_));
      return write(
          rd_, list_.make(word_.bit(15) ? kSubtract : kAdd, size_, read(word_.field(10, 5)), product), size_);
    }
    write(rd_, list_.unknown(), size_);
    if (word_.bit(29)) list_.put(kFlags, kForget, 8);
  }

  // How one register moves to or from memory.
  struct Transfer {
    bool loads;
    unsigned size;
    bool is_vector;
    unsigned signed_to = 0;
  };

  void transfer(const Transfer& how, Slot number, Slot address, uint64_t offset) {
    const unsigned size = std::min(how.size, 8U);
    if (!how.is_vector) {
      if (!how.loads) return list_.put(read(number), kStore, size, address, list_.constant(offset));
      const Slot value = list_.make(kLoad, size, address, list_.constant(offset));
      return how.signed_to == 0 ? write(number, value, 8)
                                : write(number, list_.make(kSignExtend, size, value), how.signed_to);
    }
    for (unsigned half = 0; half < 2; ++half) {
      const bool is_moved = half == 0 || how.size == 16;
      const Slot at = list_.constant(offset + uint64_t{8} * half);
      if (how.loads) {
        write_vector(number, is_moved ? list_.make(kLoad, size, address, at) : list_.constant(0), half);
      } else if (is_moved) {
        list_.put(number < kVectorCount ? kFirstVector + 2 * number + half : list_.unknown(), kStore, size,
                  address, at);
      }
    }
  }

  // Gives the address, and updates the base register when the mode says so.
  Slot indexed(uint64_t offset, bool adds_afterwards, bool writes_back) {
    const Slot moved = list_.make(kAdd, 8, rn_, list_.constant(offset));
    list_.put(kDestination, kMove, 8, adds_afterwards ? rn_ : moved);
    if (writes_back) list_.put(rn_, kMove, 8, moved);
    return kDestination;
  }

  void transfer_pair() {
    const bool is_vector = word_.bit(26);
    const Transfer how{word_.bit(22), is_vector ? 4U << std::min(word_.field(30, 2), 2U) : size_, is_vector,
                       !is_vector && word_.bit(30) ? 8U : 0U};
    const Slot address =
        indexed(word_.signed_field(15, 7) * how.size, word_.field(23, 2) == 1, word_.bit(23));
    transfer(how, rd_, address, 0);
    transfer(how, word_.field(10, 5), address, how.size);
  }

  void transfer_one() {
    const bool is_vector = word_.bit(26);
    const unsigned scale = is_vector && word_.bit(23) ? 4 : word_.field(30, 2);
    const bool is_signed = !is_vector && word_.bit(23);
    if (is_signed && scale == 3) return;  // a prefetch
    const Transfer how{word_.bit(22) || is_signed, 1U << scale, is_vector,
                       !is_signed      ? 0U
                       : word_.bit(22) ? 4U
                                       : 8U};
    const Slot address = word_.bit(24) ? indexed(word_.field(10, 12) << scale, false, false)
                         : word_.bit(21)
                             ? list_.make(kAdd, 8, rn_, extended_index(word_.bit(12) ? scale : 0))
                             : indexed(word_.signed_field(12, 9), word_.field(10, 2) == 1, word_.bit(10));
    transfer(how, rd_, address, 0);
  }

  void lift_memory() {
    const unsigned size = 1U << word_.field(30, 2);
    if (word_.is(0x3a000000, 0x28000000)) return transfer_pair();
    const bool is_atomic = word_.is(0x3b200000, 0x38200000) && word_.field(10, 2) != 2;
    if (word_.is(0x3a000000, 0x38000000) && !is_atomic) return transfer_one();
    if (word_.is(0x3fe0fc00, 0x38a0c000)) return transfer({true, size, false}, rd_, rn_, 0);  // ldapr
    if (word_.is(0x3f200000, 0x08000000)) {  // ldar, stlr, and the exclusive ones, which succeed
      transfer({word_.bit(22), size, false}, rd_, rn_, 0);
      if (word_.field(22, 2) == 0) write(rm_, list_.constant(0), 4);
      return;
    }
    if (word_.is(0xbf000000, 0x18000000)) {  // ldr of a literal
      return transfer({true, word_.bit(30) ? 8U : 4U, false}, rd_, here(), word_.signed_field(5, 19) * 4);
    }
    const bool is_literal = word_.is(0x3b000000, 0x18000000);
    if (word_.bit(26)) {
      // Lists of vectors.
      if (!is_literal && !word_.bit(22)) list_.put(list_.unknown(), kStore, 64, rn_, list_.constant(0));
      if (!is_literal && word_.bit(23)) list_.put(rn_, kForget, 8);
      return forget_vectors();
    }
    if (word_.is(0xff000000, 0xd8000000)) return;  // a prefetch
    if (!is_literal) list_.put(list_.unknown(), kStore, size, rn_, list_.constant(0));
    if (word_.is(0x3f000000, 0x08000000)) return forget_exchanged();
    if (word_.is(0x3fe00c00, 0x19000000)) return;                      // stlur
    if (word_.is(0xff200c00, 0xf8200c00)) list_.put(rn_, kForget, 8);  // ldraa, with write-back
    write(rd_, list_.unknown(), 8);
  }

  // cas, casp, and the exclusive pairs.
  void forget_exchanged() {
    const bool is_pair = !word_.bit(23), is_exclusive = is_pair && word_.bit(31);
    if (is_exclusive && word_.bit(22)) {
      write(rd_, list_.unknown(), 8);
      return write(word_.field(10, 5), list_.unknown(), 8);
    }
    write(rm_, list_.unknown(), 8);
    if (is_pair && !is_exclusive) write(rm_ | 1, list_.unknown(), 8);
  }

  void forget_vectors() {
    for (Slot slot = kFirstVector; slot < kFirstUpperVector; ++slot) list_.put(slot, kForget, 8);
  }

  void lift_vector() {
    if (word_.is(0x1e000000, 0x04000000)) {  // SVE, where any field may name a general register
      list_.put(kFlags, kForget, 8);
      if (word_.field(24, 8) == 0x04 || word_.field(24, 7) == 0x25 || word_.field(24, 8) == 0x05)
        list_.put(rd_, kForget, 8);
      return forget_vectors();
    }
    const bool is_zero = word_.is(0xbfffffe0, 0x0f000400) || word_.is(0xbfffffe0, 0x2f00e400);  // movi #0
    const Slot value = is_zero ? list_.constant(0) : list_.unknown();
    write_vector(rd_, value, 0);
    write_vector(rd_, value, 1);
    const bool is_scalar = word_.is(0x5f000000, 0x1e000000);
    const bool converts = is_scalar && (!word_.bit(21) || word_.field(10, 6) == 0);
    const bool is_from_integer = word_.field(17, 2) == 1 || word_.field(16, 3) == 7;
    if ((converts && !is_from_integer) || word_.is(0xbfe0ec00, 0x0e002c00)) {  // also smov and umov
      write(rd_, list_.unknown(), 8);
    }
    const bool compares = word_.field(10, 4) == 8 || word_.field(10, 2) == 1;
    const bool is_fjcvtzs = word_.is(0xfffffc00, 0x1e7e0000);
    if ((is_scalar && word_.bit(21) && compares) || is_fjcvtzs) list_.put(kFlags, kForget, 8);
  }

  BitFields word_;
  EffectList list_;
  unsigned size_;
  Slot rd_;
  Slot rn_;
  Slot rm_;
};

}  // namespace

void lift_aarch64(BitFields word, std::vector<Effect>& effects) { ArmLifter(word, effects).lift(); }

}  // namespace hostfit::isa
