// What x86 instructions do to integers and pointers. One that is not listed forgets all that it writes.
#include <Zydis/Zydis.h>

#include "isa/decoding/x86.h"

namespace hostfit::isa {
namespace {

class X86Lifter {
  using enum Effect::Operation;
  using Operand = ZydisDecodedOperand;

 public:
  X86Lifter(const ZydisDecodedInstruction& instruction, const Operand* operands, std::vector<Effect>& effects)
      : instruction_(instruction), operands_(operands), list_(effects), size_(size_of(operands[0])) {}

  void lift() {
    if (!lift_transfer() && !lift_arithmetic() && !lift_vector_move() && !lift_vex() && !lift_float() &&
        !lift_string())
      forget_outputs();
  }

 private:
  struct Address {
    Slot base;
    Slot offset;
  };

  static unsigned size_of(const Operand& operand) { return std::clamp(operand.size / 8, 1, 8); }
  static bool is_memory(const Operand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_MEMORY; }
  static bool is_high_byte(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
  }
  static std::optional<Slot> slot_of(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) return whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole < ZYDIS_REGISTER_ZMM0 + kVectorCount)
      return kFirstVector + 2 * (whole - ZYDIS_REGISTER_ZMM0);
    return std::nullopt;
  }
  static Slot lane_of(Slot slot, unsigned lane) {
    return slot + (lane < 2 ? lane : kFirstUpperVector - kFirstVector + lane - 2);
  }
  static bool is_vector(const Operand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_XMM;
  }
  bool has_equal_operands() const {
    return operands_[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands_[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands_[0].reg.value == operands_[1].reg.value;
  }
  Condition condition() const { return static_cast<Condition>(instruction_.opcode & 15); }

  Address address_of(const Operand& operand) {
    const auto& memory = operand.mem;
    if (memory.segment == ZYDIS_REGISTER_FS || memory.segment == ZYDIS_REGISTER_GS) {
      // Thread-local storage is laid out from 0, where nothing else is.
      const bool is_plain = memory.base == ZYDIS_REGISTER_NONE && memory.index == ZYDIS_REGISTER_NONE;
      return {is_plain ? list_.constant(0) : list_.unknown(), kDisplacement};
    }
    if (memory.type == ZYDIS_MEMOP_TYPE_VSIB) return {list_.unknown(), kDisplacement};
    const std::optional<Slot> base = memory.base == ZYDIS_REGISTER_RIP ? kNextAddress : slot_of(memory.base);
    Address address{base ? *base : list_.constant(0), kDisplacement};
    if (instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && instruction_.raw.disp.size == 8)
      address.offset = list_.constant(memory.disp.value);  // scaled, and never shared by a form
    if (const auto index = slot_of(memory.index)) {
      const Slot scaled =
          memory.scale == 1 ? *index : list_.make(kMultiply, 8, *index, list_.constant(memory.scale));
      address.base = list_.make(kAdd, 8, address.base, scaled);
    }
    return address;
  }

  // `half` counts the eight bytes of a vector.
  Address address_of(const Operand& operand, unsigned half) {
    Address address = address_of(operand);
    if (half != 0) address.offset = list_.make(kAdd, 8, address.offset, list_.constant(uint64_t{8} * half));
    return address;
  }

  // The bytes above the operand's size are not cleared.
  Slot read(const Operand& operand, unsigned half = 0) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
      return instruction_.raw.imm[0].size != 0 ? kImmediate : list_.constant(operand.imm.value.u);
    if (is_memory(operand)) {
      const Address address = address_of(operand, half);
      return list_.make(kLoad, size_of(operand), address.base, address.offset);
    }
    const auto slot = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? slot_of(operand.reg.value) : std::nullopt;
    if (!slot) return list_.unknown();
    return is_high_byte(operand.reg.value) ? list_.make(kShiftRight, 8, *slot, list_.constant(8))
                                           : lane_of(*slot, half);
  }

  void write(const Operand& operand, Slot value, unsigned half = 0) {
    const unsigned size = size_of(operand);
    if (is_memory(operand)) {
      const Address address = address_of(operand, half);
      list_.put(value, kStore, size, address.base, address.offset);
    } else if (const auto slot = slot_of(operand.reg.value)) {
      if (size >= 4 || *slot >= kFirstVector) {
        list_.put(lane_of(*slot, half), kMove, size, value);
      } else if (is_high_byte(operand.reg.value)) {
        list_.put(*slot, kMergeBits, 8, *slot, list_.make(kShiftLeft, 8, value, list_.constant(8)), 0xff00);
      } else {
        list_.put(*slot, kMergeBits, 8, *slot, value, mask_of(size));
      }
    }
  }

  // For a value that nothing else reads.
  void write_last(const Operand& operand, Slot value) {
    const auto slot = is_memory(operand) || size_of(operand) < 4 ? std::nullopt : slot_of(operand.reg.value);
    slot ? list_.move(*slot, size_of(operand), value) : write(operand, value);
  }

  void forget_outputs() {
    for (const Operand& operand : std::span(operands_, instruction_.operand_count)) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      if (is_memory(operand)) {
        const Address address = address_of(operand);
        list_.put(list_.unknown(), kStore, std::clamp(operand.size / 8, 1, 64), address.base, address.offset);
      } else if (operand.reg.value == ZYDIS_REGISTER_RFLAGS) {
        list_.put(kFlags, kForget, 8);
      } else if (const auto slot = slot_of(operand.reg.value)) {
        list_.put(*slot, kForget, 8);
        for (unsigned lane = 1; *slot >= kFirstVector && lane < 4; ++lane)
          list_.put(lane_of(*slot, lane), kForget, 8);
      }
    }
  }

  void pop_into(Slot slot) {
    const Slot value = list_.make(kLoad, 8, kRsp, list_.constant(0));
    list_.put(kRsp, kAdd, 8, kRsp, list_.constant(8));
    list_.put(slot, kMove, 8, value);
  }

  bool lift_transfer() {
    const Operand& first = operands_[0];
    const Operand& second = operands_[1];
    switch (instruction_.meta.category) {
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
      case ZYDIS_CATEGORY_RET: return true;
      case ZYDIS_CATEGORY_CALL:
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (!instruction_.raw.imm[0].is_relative) list_.put(kDestination, kMove, 8, read(first));
        return true;
      case ZYDIS_CATEGORY_CMOV:
        write(first, list_.select(condition(), read(second), read(first)));
        return true;
      case ZYDIS_CATEGORY_SETCC:
        write(first, list_.select(condition(), list_.constant(1), list_.constant(0)));
        return true;
      default: break;
    }
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_MOV: write_last(first, read(second)); break;
      case ZYDIS_MNEMONIC_MOVZX:
        write_last(first,
                   is_memory(second) ? read(second) : list_.make(kMove, size_of(second), read(second)));
        break;
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD: write(first, list_.make(kSignExtend, size_of(second), read(second))); break;
      case ZYDIS_MNEMONIC_CDQE: list_.put(kRax, kSignExtend, 4, kRax); break;
      case ZYDIS_MNEMONIC_LEA: {
        const Address address = address_of(second);
        write_last(first, list_.make(kAdd, instruction_.address_width / 8, address.base, address.offset));
        break;
      }
      case ZYDIS_MNEMONIC_XCHG: {
        const Slot old = list_.make(kMove, 8, read(first));
        write(first, read(second));
        write(second, old);
        break;
      }
      case ZYDIS_MNEMONIC_PUSH: {
        const Slot down = list_.constant(-uint64_t{8});
        list_.put(read(first), kStore, 8, kRsp, down);
        list_.put(kRsp, kAdd, 8, kRsp, down);
        break;
      }
      case ZYDIS_MNEMONIC_POP:
        pop_into(kDestination);
        write(first, kDestination);
        break;
      case ZYDIS_MNEMONIC_LEAVE:
        list_.put(kRsp, kMove, 8, kRbp);
        pop_into(kRbp);
        break;
      case ZYDIS_MNEMONIC_SYSCALL: list_.put(kRax, kForget, 8); return false;
      case ZYDIS_MNEMONIC_CPUID: list_.put(0, kCpuid, 4); break;
      case ZYDIS_MNEMONIC_XGETBV:
        list_.put(kRax, kEnabledState, 4, kRcx);
        list_.put(kRdx, kForget, 4);
        break;
      default: return false;
    }
    return true;
  }

  void compute(Effect::Operation operation, Effect::Operation flags, Slot a, Slot b) {
    const Slot result = list_.make(operation, size_, a, b);
    list_.put(kFlags, flags, size_, flags == kResultFlags ? result : a, b);
    write(operands_[0], result);
  }

  void forget_flags(uint64_t flags) { list_.put(kFlags, kMergeBits, 8, kFlags, list_.unknown(), flags); }

  void shift(Effect::Operation operation) {
    const Slot count = list_.make(kAnd, 1, read(operands_[1]), list_.constant(size_ == 8 ? 63 : 31));
    compute(operation, kResultFlags, read(operands_[0]), count);
    // A count of zero leaves the flags alone.
    forget_flags(count_is_in_register() ? kAllBits : kCarryFlag | kOverflowFlag);
  }
  bool count_is_in_register() const { return operands_[1].type == ZYDIS_OPERAND_TYPE_REGISTER; }

  bool lift_arithmetic() {
    const Operand& first = operands_[0];
    const Operand& second = operands_[1];
    const auto binary = [&](Effect::Operation operation, Effect::Operation flags) {
      const bool clears = has_equal_operands() && (operation == kXor || operation == kSubtract);
      const Slot a = clears ? list_.constant(0) : read(first);
      compute(operation, flags, a, clears ? a : read(second));
    };
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_ADD: binary(kAdd, kSumFlags); break;
      case ZYDIS_MNEMONIC_SUB: binary(kSubtract, kDifferenceFlags); break;
      case ZYDIS_MNEMONIC_AND: binary(kAnd, kResultFlags); break;
      case ZYDIS_MNEMONIC_OR: binary(kOr, kResultFlags); break;
      case ZYDIS_MNEMONIC_XOR: binary(kXor, kResultFlags); break;
      case ZYDIS_MNEMONIC_CMP: list_.put(kFlags, kDifferenceFlags, size_, read(first), read(second)); break;
      case ZYDIS_MNEMONIC_TEST:
        list_.put(kFlags, kResultFlags, size_,
                  has_equal_operands() ? read(first) : list_.make(kAnd, size_, read(first), read(second)));
        break;
      case ZYDIS_MNEMONIC_NEG: compute(kSubtract, kDifferenceFlags, list_.constant(0), read(first)); break;
      case ZYDIS_MNEMONIC_NOT:
        write(first, list_.make(kXor, size_, read(first), list_.constant(kAllBits)));
        break;
      case ZYDIS_MNEMONIC_INC:
      case ZYDIS_MNEMONIC_DEC:
        compute(kAdd, kSumFlags, read(first),
                list_.constant(instruction_.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : kAllBits));
        forget_flags(kCarryFlag);
        break;
      case ZYDIS_MNEMONIC_ADC:
      case ZYDIS_MNEMONIC_SBB: {
        const Effect::Operation operation = instruction_.mnemonic == ZYDIS_MNEMONIC_ADC ? kAdd : kSubtract;
        const Slot carry = list_.select(Condition::kBelow, list_.constant(1), list_.constant(0));
        const Slot plain = operation == kSubtract && has_equal_operands()
                               ? list_.constant(0)
                               : list_.make(operation, size_, read(first), read(second));
        compute(operation, kResultFlags, plain, carry);
        forget_flags(kCarryFlag | kOverflowFlag);
        break;
      }
      case ZYDIS_MNEMONIC_SHL: shift(kShiftLeft); break;
      case ZYDIS_MNEMONIC_SHR: shift(kShiftRight); break;
      case ZYDIS_MNEMONIC_SAR: shift(kShiftRightSigned); break;
      case ZYDIS_MNEMONIC_IMUL: {
        const size_t count = instruction_.operand_count_visible;
        if (count == 1) return false;
        write(first, list_.make(kMultiply, size_, read(operands_[count - 2]), read(operands_[count - 1])));
        list_.put(kFlags, kForget, 8);
        break;
      }
      case ZYDIS_MNEMONIC_DIV: {
        // Compilers clear the upper half of the dividend.
        if (size_ < 4) return false;
        const Slot divisor = list_.make(kMove, size_, read(first));
        const Slot quotient = list_.make(kDivide, size_, kRax, divisor);
        const Slot rest = list_.make(kSubtract, size_, kRax, list_.make(kMultiply, size_, quotient, divisor));
        list_.put(kFlags, kResultFlags, size_, kRdx);
        list_.put(kRax, kMove, size_, list_.select(Condition::kEqual, quotient, list_.unknown()));
        list_.put(kRdx, kMove, size_, list_.select(Condition::kEqual, rest, list_.unknown()));
        list_.put(kFlags, kForget, 8);
        break;
      }
      case ZYDIS_MNEMONIC_BT: {
        if (is_memory(first) && count_is_in_register()) return false;
        const Slot position = list_.make(kAnd, 1, read(second), list_.constant(8 * size_ - 1));
        const Slot bit = list_.make(kShiftRight, size_, read(first), position);
        list_.put(kFlags, kMergeBits, 8, list_.unknown(), list_.make(kShiftLeft, 8, bit, list_.constant(1)),
                  kCarryFlag);
        break;
      }
      case ZYDIS_MNEMONIC_XADD: {
        const Slot old = list_.make(kMove, 8, read(first));
        compute(kAdd, kSumFlags, old, read(second));
        write(second, old);
        break;
      }
      case ZYDIS_MNEMONIC_CMPXCHG: {
        const Slot old = list_.make(kMove, 8, read(first));
        list_.put(kFlags, kDifferenceFlags, size_, kRax, old);
        write(first, list_.select(Condition::kEqual, read(second), old));
        write(operands_[2], old);
        break;
      }
      default: return false;
    }
    return true;
  }

  void write_vector(Slot low, Slot high) {
    // One half of the result may be the other half of the same register.
    const Slot kept = list_.make(kMove, 8, high);
    Operand whole = operands_[0];
    whole.size = 128;
    write(whole, low, 0);
    write(whole, kept, 1);
  }

  bool lift_vector_move() {
    const Operand& first = operands_[0];
    const Operand& second = operands_[1];
    if (!is_vector(first) && !is_vector(second)) return false;
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_MOVAPS:
      case ZYDIS_MNEMONIC_MOVUPS:
      case ZYDIS_MNEMONIC_MOVDQA:
      case ZYDIS_MNEMONIC_MOVDQU: write_vector(read(second), read(second, 1)); break;
      case ZYDIS_MNEMONIC_MOVD:
      case ZYDIS_MNEMONIC_MOVQ: {
        const Slot value =
            list_.make(kMove, instruction_.mnemonic == ZYDIS_MNEMONIC_MOVD ? 4 : 8, read(second));
        is_vector(first) ? write_vector(value, list_.constant(0)) : write(first, value);
        break;
      }
      case ZYDIS_MNEMONIC_MOVHPS:
        if (is_memory(first)) return false;
        [[fallthrough]];
      case ZYDIS_MNEMONIC_MOVLHPS:
      case ZYDIS_MNEMONIC_PUNPCKLQDQ: write_vector(read(first), read(second)); break;
      case ZYDIS_MNEMONIC_PXOR:
      case ZYDIS_MNEMONIC_XORPS:
        if (!has_equal_operands()) return false;
        write_vector(list_.constant(0), list_.constant(0));
        break;
      default: return false;
    }
    return true;
  }

  // A register's lanes above those given are cleared.
  void write_lanes(std::initializer_list<Slot> given, unsigned count) {
    std::array<Slot, 4> lanes{};
    for (unsigned lane = 0; lane < 4; ++lane)
      lanes.at(lane) = lane < count ? list_.make(kMove, 8, given.begin()[lane]) : list_.constant(0);
    Operand whole = operands_[0];
    whole.size = 128;
    if (is_memory(whole)) {
      const Address address = address_of(whole);
      const Slot start = list_.make(kAdd, 8, address.base, address.offset);
      for (unsigned lane = 0; lane < count; ++lane)
        list_.put(lanes.at(lane), kStore, 8, start, list_.constant(uint64_t{8} * lane));
      return;
    }
    for (unsigned lane = 0; lane < 4; ++lane) write(whole, lanes.at(lane), lane);
  }

  std::array<Slot, 4> read_lanes(const Operand& operand, unsigned count) {
    std::array<Slot, 4> lanes{};
    const Address address = is_memory(operand) ? address_of(operand) : Address();
    const Slot start = is_memory(operand) ? list_.make(kAdd, 8, address.base, address.offset) : 0;
    for (unsigned lane = 0; lane < count; ++lane)
      lanes.at(lane) = is_memory(operand) ? list_.make(kLoad, 8, start, list_.constant(uint64_t{8} * lane))
                                          : read(operand, lane);
    return lanes;
  }

  // Code for x86-64-v3 moves its structures and shifts its numbers with these.
  bool lift_vex() {
    if (instruction_.encoding != ZYDIS_INSTRUCTION_ENCODING_VEX) return false;
    const Operand& first = operands_[0];
    const Operand& second = operands_[1];
    const Operand& third = operands_[2];
    const unsigned count = first.size > 128 ? 4 : 2;
    const auto shift_by_third = [&](Effect::Operation operation) {
      write(first, list_.make(operation, size_, read(second),
                              list_.make(kAnd, 1, read(third), list_.constant(8 * size_ - 1))));
    };
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_VMOVAPS:
      case ZYDIS_MNEMONIC_VMOVUPS:
      case ZYDIS_MNEMONIC_VMOVDQA:
      case ZYDIS_MNEMONIC_VMOVDQU: {
        const auto lanes = read_lanes(second, count);
        write_lanes({lanes[0], lanes[1], lanes[2], lanes[3]}, count);
        break;
      }
      case ZYDIS_MNEMONIC_VMOVD:
      case ZYDIS_MNEMONIC_VMOVQ: {
        const Slot value =
            list_.make(kMove, instruction_.mnemonic == ZYDIS_MNEMONIC_VMOVD ? 4 : 8, read(second));
        is_vector(first) ? write_lanes({value}, 1) : write(first, value);
        break;
      }
      case ZYDIS_MNEMONIC_VPINSRQ: {
        // A form stands for every immediate, so the lane is chosen as it runs.
        const Slot mask =
            list_.make(kSubtract, 8, list_.constant(0), list_.make(kAnd, 8, kImmediate, list_.constant(1)));
        const Slot other = list_.make(kXor, 8, mask, list_.constant(kAllBits));
        const Slot value = read(third);
        const auto choose = [&](Slot by, Slot old, Slot keep) {
          return list_.make(kOr, 8, list_.make(kAnd, 8, value, by), list_.make(kAnd, 8, old, keep));
        };
        const Slot low = choose(other, read(second), mask);
        write_lanes({low, choose(mask, read(second, 1), other)}, 2);
        break;
      }
      case ZYDIS_MNEMONIC_VMOVLHPS:
      case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
        if (count != 2) return false;
        write_lanes({read(second), read(third)}, 2);
        break;
      case ZYDIS_MNEMONIC_VPXOR:
      case ZYDIS_MNEMONIC_VXORPS:
        if (is_memory(third) || second.reg.value != third.reg.value) return false;
        write_lanes({}, 0);
        break;
      case ZYDIS_MNEMONIC_SHLX: shift_by_third(kShiftLeft); break;
      case ZYDIS_MNEMONIC_SHRX: shift_by_third(kShiftRight); break;
      case ZYDIS_MNEMONIC_SARX: shift_by_third(kShiftRightSigned); break;
      case ZYDIS_MNEMONIC_ANDN:
        compute(kAnd, kResultFlags, list_.make(kXor, 8, read(second), list_.constant(kAllBits)), read(third));
        break;
      default: return false;
    }
    return true;
  }

  // Scalars, in either encoding. The rest of the destination is forgotten.
  bool lift_float() {
    using enum FloatOperation;
    const std::string_view name = ZydisMnemonicGetString(instruction_.mnemonic);
    const std::string_view plain = name.substr(name.starts_with('v') ? 1 : 0);
    const size_t count = instruction_.operand_count_visible;
    if (count < 2 || instruction_.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) return false;
    const Operand& last = operands_[count - 1];
    const auto make = [&](FloatOperation operation, unsigned size, Slot a, Slot b) {
      return list_.make(kFloat, size, a, b, static_cast<uint64_t>(operation));
    };
    if (plain == "cvttss2si" || plain == "cvttsd2si") {
      write(operands_[0], make(kToInteger, plain[5] == 's' ? 4 : 8, read(last), 0));
      return true;
    }
    if (!plain.ends_with("ss") && !plain.ends_with("sd")) return false;
    const unsigned size = plain.ends_with("ss") ? 4 : 8;
    const std::string_view stem = plain.substr(0, plain.size() - 2);
    constexpr std::array<std::string_view, 4> kArithmetic = {"add", "sub", "mul", "div"};
    const auto arithmetic = std::ranges::find(kArithmetic, stem);
    Slot value = 0;
    if (stem == "comi" || stem == "ucomi") {
      list_.put(kFlags, kMove, 8, make(kCompare, size, read(operands_[0]), read(last)));
      return true;
    }
    if (arithmetic != kArithmetic.end()) {
      value = make(static_cast<FloatOperation>(arithmetic - kArithmetic.begin()), size,
                   read(operands_[count - 2]), read(last));
    } else if (stem == "cvtsi2") {
      value = make(kFromInteger, size, list_.make(kSignExtend, size_of(last), read(last)), 0);
    } else if (stem == "mov" && instruction_.meta.category != ZYDIS_CATEGORY_STRINGOP) {
      value = list_.make(kMove, size, read(last));
    } else {
      return false;
    }
    if (is_memory(operands_[0])) {
      write(operands_[0], value);
    } else if (const auto slot = slot_of(operands_[0].reg.value)) {
      forget_outputs();
      list_.put(*slot, kMergeBits, 8, *slot, value, mask_of(size));
    }
    return true;
  }

  bool lift_string() {
    if (instruction_.meta.category != ZYDIS_CATEGORY_STRINGOP) return false;
    const bool fills = (instruction_.opcode | 1) == 0xab;
    if (!fills && (instruction_.opcode | 1) != 0xa5) return false;
    const bool repeats = (instruction_.attributes & ZYDIS_ATTRIB_HAS_REP) != 0;
    const Slot length = list_.make(kMultiply, 8, repeats ? kRcx : list_.constant(1), list_.constant(size_));
    list_.put(length, fills ? kFillString : kCopyString, size_, kRdi, fills ? kRax : kRsi);
    list_.put(kRdi, kAdd, 8, kRdi, length);
    if (!fills) list_.put(kRsi, kAdd, 8, kRsi, length);
    if (repeats) list_.put(kRcx, kConstant, 8);
    return true;
  }

  const ZydisDecodedInstruction& instruction_;
  const Operand* operands_;
  EffectList list_;
  unsigned size_;
};

}  // namespace

void lift_x86(const ZydisDecodedInstruction& instruction, const ZydisDecodedOperand* operands,
              std::vector<Effect>& effects) {
  X86Lifter(instruction, operands, effects).lift();
}

}  // namespace hostfit::isa
