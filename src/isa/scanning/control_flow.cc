// The masks select encodings of the Arm Architecture Reference Manual (A32 and T32), the Power ISA and the
// z/Architecture Principles of Operation.
#include "isa/scanning/control_flow.h"

#include "base/bytes.h"
#include "isa/decoding/bit_fields.h"

namespace hostfit::isa {
namespace {

constexpr uint32_t kArmIp = 12, kArmSp = 13, kArmLr = 14, kArmPc = 15;

void set_direct(ControlFlow& step, Flow flow, uint64_t address, InstructionSet set) {
  step.flow = flow;
  step.target = {address, set};
}

void set_indirect(ControlFlow& step, bool returns) {
  step.flow = returns ? Flow::kReturn : Flow::kJump;
  if (!returns) step.table = JumpTable::kDistances;
}

void set_literal(ControlFlow& step, uint64_t pc, bool adds, uint32_t distance, unsigned size) {
  step.literal = adds ? pc + distance : pc - distance;
  step.literal_size = size;
}

// vldr is the same word in both instruction sets.
void read_vfp_literal(BitFields word, uint64_t pc, ControlFlow& step) {
  if (word.is(0x0f3f0e00, 0x0d1f0a00))
    set_literal(step, pc, word.bit(23), 4 * word.field(0, 8), word.bit(8) ? 8 : 4);
}

void read_arm_literal(BitFields word, uint64_t pc, ControlFlow& step) {
  const uint32_t rd = word.field(12, 4);
  read_vfp_literal(word, pc, step);
  if (word.is(0x0f3f0000, 0x051f0000)) {  // ldr, ldrb
    set_literal(step, pc, word.bit(23), word.field(0, 12), 4);
    step.loads_register = rd;
  } else if (word.is(0x0f7f00f0, 0x014f00d0)) {  // ldrd
    set_literal(step, pc, word.bit(23), word.field(8, 4) << 4 | word.field(0, 4), 8);
  } else if (word.is(0x0fff0000, 0x028f0000) || word.is(0x0fff0000, 0x024f0000)) {  // adr
    // Into lr it is a return address, and into ip part of a PLT entry.
    if (rd < kArmIp)
      set_literal(step, pc, word.bit(23), std::rotr(word.field(0, 8), static_cast<int>(2 * word.field(8, 4))),
                  0);
  } else if (word.is(0x0fff0ff0, 0x008f0000)) {
    step.adds_pc_to = word.field(0, 4);
  }
}

ControlFlow read_arm(BitFields word, uint64_t address) {
  ControlFlow step{.length = 4, .encoding = word.word, .is_conditional = word.field(28, 4) < 14};
  const uint64_t pc = address + 8;
  const bool has_no_condition = word.field(28, 4) == 15;
  if (word.is(0x0e000000, 0x0a000000)) {  // b, bl, blx
    const uint64_t target = pc + 4 * word.signed_field(0, 24);
    step.encoding &= 0xff000000;
    if (has_no_condition) {
      set_direct(step, Flow::kCall, target + uint64_t{2} * word.field(24, 1), InstructionSet::kThumb);
    } else {
      set_direct(step, word.bit(24) ? Flow::kCall : Flow::kJump, target, InstructionSet::kArm);
    }
    return step;
  }
  if (has_no_condition) return step;

  read_arm_literal(word, pc, step);
  const bool names_pc = word.field(12, 4) == kArmPc;
  // That class also holds comparisons, multiplications and the loads of halves.
  const bool is_arithmetic =
      word.is(0x0c000000, 0) && !word.is(0x01800000, 0x01000000) && !word.is(0x02000090, 0x00000090);
  if (word.is(0x0ffffff0, 0x012fff30)) {  // blx
    step.flow = Flow::kCall;
  } else if (word.is(0x0ffffff0, 0x012fff10) || word.is(0x0ffffff0, 0x01a0f000)) {  // bx, mov pc
    set_indirect(step, word.field(0, 4) == kArmLr);
  } else if (word.is(0x0e108000, 0x08108000)) {  // ldm
    step.flow = Flow::kReturn;
  } else if (names_pc && word.is(0x0c500000, 0x04100000) && !word.is(0x02000010, 0x02000010)) {  // ldr
    set_indirect(step, word.field(16, 4) == kArmSp);
  } else if (names_pc && is_arithmetic) {
    set_indirect(step, false);
    if (word.is(0x0ffffff0, 0x008ff100)) step.table = JumpTable::kBranches;  // add pc, pc, rm, lsl #2
  } else if (word.is(0xfff000f0, 0xe7f000f0)) {                              // udf
    step.flow = Flow::kTrap;
  }
  return step;
}

ControlFlow read_narrow_thumb(BitFields half, uint64_t address) {
  ControlFlow step{.length = 2, .encoding = half.word};
  const uint64_t pc = address + 4;
  const auto jump = [&](uint64_t halves, bool is_conditional) {
    set_direct(step, Flow::kJump, pc + 2 * halves, InstructionSet::kThumb);
    step.is_conditional = is_conditional;
  };
  if (half.is(0xff00, 0xde00)) {  // udf
    step.flow = Flow::kTrap;
  } else if (half.is(0xf000, 0xd000) && half.field(8, 4) < 14) {
    jump(half.signed_field(0, 8), true);
  } else if (half.is(0xf800, 0xe000)) {
    jump(half.signed_field(0, 11), false);
  } else if (half.is(0xf500, 0xb100)) {  // cbz, cbnz
    jump(half.field(9, 1) << 5 | half.field(3, 5), true);
  } else if (half.word == 0x4778) {  // bx pc
    set_direct(step, Flow::kJump, pc / 4 * 4, InstructionSet::kArm);
  } else if (half.is(0xff87, 0x4780)) {  // blx
    step.flow = Flow::kCall;
  } else if (half.is(0xff87, 0x4700) || half.is(0xfd87, 0x4487)) {  // bx, mov pc, add pc
    set_indirect(step, half.field(3, 4) == kArmLr);
  } else if (half.is(0xff00, 0xbd00)) {  // pop
    step.flow = Flow::kReturn;
  } else if (half.is(0xff00, 0xbf00) && half.field(0, 4) != 0) {  // it
    step.conditional_after = 4 - std::countr_zero(half.word);
  } else if (half.is(0xf800, 0x2800)) {  // cmp
    step.compares_with = half.field(0, 8);
  } else if (half.is(0xf800, 0x4800)) {  // ldr
    set_literal(step, pc / 4 * 4, true, 4 * half.field(0, 8), 4);
    step.loads_register = half.field(8, 3);
  } else if (half.is(0xf800, 0xa000)) {  // adr
    set_literal(step, pc / 4 * 4, true, 4 * half.field(0, 8), 0);
  } else if (half.is(0xff78, 0x4478)) {
    step.adds_pc_to = half.field(7, 1) << 3 | half.field(0, 3);
  }
  return step;
}

void read_wide_thumb_branch(BitFields word, uint64_t pc, ControlFlow& step) {
  const uint32_t sign = word.field(26, 1), j1 = word.field(13, 1), j2 = word.field(11, 1);
  if (!word.bit(14) && !word.bit(12)) {
    if (word.is(0xfff0f000, 0xf7f0a000)) step.flow = Flow::kTrap;
    if (word.field(22, 4) >= 14) return;  // barriers, hints and the like
    const BitFields halves{sign << 19 | j2 << 18 | j1 << 17 | word.field(16, 6) << 11 | word.field(0, 11)};
    step.is_conditional = true;
    return set_direct(step, Flow::kJump, pc + 2 * halves.signed_field(0, 20), InstructionSet::kThumb);
  }
  const BitFields halves{sign << 23 | (j1 ^ sign ^ 1) << 22 | (j2 ^ sign ^ 1) << 21 |
                         word.field(16, 10) << 11 | word.field(0, 11)};
  const bool stays_thumb = word.bit(12);
  set_direct(step, word.bit(14) ? Flow::kCall : Flow::kJump,
             (stays_thumb ? pc : pc / 4 * 4) + 2 * halves.signed_field(0, 24),
             stays_thumb ? InstructionSet::kThumb : InstructionSet::kArm);
  step.encoding &= 0xf800d000;
}

// The first halfword is the upper one of `word`, as the manual draws it.
ControlFlow read_wide_thumb(BitFields word, uint64_t address) {
  ControlFlow step{.length = 4, .encoding = word.word};
  const uint64_t pc = (address + 4) / 4 * 4;
  if (word.is(0xe0000000, 0xe0000000) && !word.bit(28)) read_vfp_literal(word, pc, step);
  if (word.is(0xff7f0000, 0xf85f0000)) {  // ldr
    set_literal(step, pc, word.bit(23), word.field(0, 12), 4);
    step.loads_register = word.field(12, 4);
  }
  if (word.is(0xfff0ff00, 0xf1b00f00)) step.compares_with = word.field(0, 8);
  if (word.is(0xff7f0000, 0xe95f0000)) set_literal(step, pc, word.bit(23), 4 * word.field(0, 8), 8);  // ldrd
  if (word.is(0xfbff8000, 0xf20f0000) || word.is(0xfbff8000, 0xf2af0000)) {                           // adr
    const uint32_t distance = word.field(26, 1) << 11 | word.field(12, 3) << 8 | word.field(0, 8);
    if (word.field(8, 4) != kArmLr) set_literal(step, pc, !word.bit(23), distance, 0);
  }

  if (word.is(0xf8008000, 0xf0008000)) {
    read_wide_thumb_branch(word, address + 4, step);
  } else if (word.is(0xfff0ffe0, 0xe8d0f000)) {  // tbb, tbh
    step.flow = Flow::kJump;
    if (word.field(16, 4) == kArmPc) step.table = word.bit(4) ? JumpTable::kHalfwords : JumpTable::kBytes;
  } else if (word.is(0xffd08000, 0xe8908000) || word.is(0xffd08000, 0xe9108000)) {  // ldm
    step.flow = Flow::kReturn;
  } else if (word.is(0xff70f000, 0xf850f000)) {  // ldr
    set_indirect(step, word.field(16, 4) == kArmSp);
  }
  return step;
}

ControlFlow read_power(BitFields word, uint64_t address) {
  ControlFlow step{.length = 4, .encoding = word.word};
  const Flow flow = word.bit(0) ? Flow::kCall : Flow::kJump;
  const bool has_condition = !word.is(0x02800000, 0x02800000);
  if (word.is(0xfc000002, 0x48000000)) {  // b, bl
    set_direct(step, flow, address + 4 * word.signed_field(2, 24), InstructionSet::kPower);
    step.encoding &= 0xfc000003;
  } else if (word.is(0xfc000003, 0x40000000)) {  // bc; with a link, it only reads the PC
    set_direct(step, flow, address + 4 * word.signed_field(2, 14), InstructionSet::kPower);
    step.is_conditional = has_condition;
  } else if (word.is(0xfc0003fe, 0x4c000020)) {  // bclr, bcctr
    set_indirect(step, !word.bit(10));
    if (word.bit(0)) step = {.length = 4, .encoding = word.word, .flow = Flow::kCall};
    step.is_conditional = has_condition;
  } else if (word.word == 0x7fe00008) {
    step.flow = Flow::kTrap;
  }
  return step;
}

ControlFlow read_s390(const ByteReader& bytes, uint8_t length, uint64_t address) {
  constexpr uint32_t kAlways = 15, kLinkRegister = 14, kLongestConstants = 255;
  ControlFlow step{.length = length};
  for (size_t index = 0; index < length; ++index) step.encoding = step.encoding << 8 | bytes.u8(index);
  const uint8_t opcode = bytes.u8(0);
  const uint32_t first = bytes.u8(1) >> 4, second = bytes.u8(1) & 15;
  const auto relative = [&](Flow flow, bool is_long, bool is_conditional) {
    const int64_t halves = is_long ? static_cast<int32_t>(bytes.u32(2)) : static_cast<int16_t>(bytes.u16(2));
    set_direct(step, flow, address + 2 * static_cast<uint64_t>(halves), InstructionSet::kS390);
    step.is_conditional = is_conditional;
    if (is_long) step.encoding &= ~uint64_t{0xffffffff};
  };
  const bool is_relative = opcode == 0xa7 || opcode == 0xc0;
  // brct, brxh and brxle; then the branches that compare, such as crj.
  const bool counts = (opcode == 0xa7 && (second | 1) == 7) || (opcode | 1) == 0x85;
  const bool compares = opcode == 0xec && contains(std::array{0x45, 0x65, 0x77, 0x7d, 0x7f}, bytes.u8(5) | 1);
  if (opcode == 0x07 && first != 0 && second != 0) {  // bcr
    step.flow = second == kLinkRegister ? Flow::kReturn : Flow::kJump;
    step.is_conditional = first != kAlways;
  } else if (opcode == 0x47 && first != 0) {  // bc
    step.flow = Flow::kJump;
    step.is_conditional = first != kAlways;
  } else if (opcode == 0x0d && second != 0) {  // basr
    step.flow = Flow::kCall;
  } else if (is_relative && second == 4 && first != 0) {  // brc, brcl
    relative(Flow::kJump, opcode == 0xc0, first != kAlways);
  } else if (is_relative && second == 5) {  // bras, brasl
    relative(Flow::kCall, opcode == 0xc0, false);
    // A short one that links elsewhere steps over constants, and leaves their address.
    if (const uint64_t size = step.target->address - address - length;
        first != kLinkRegister && size <= kLongestConstants) {
      step.flow = Flow::kJump;
      if (size != 0) set_literal(step, address + length, true, 0, size);
    }
  } else if (counts || compares) {
    relative(Flow::kJump, false, true);
  }
  return step;
}

}  // namespace

std::optional<ControlFlow> read_control_flow(std::string_view code, CodeAddress at) {
  if (code.size() < 2 || at.address % 2 != 0) return std::nullopt;
  if (at.set == InstructionSet::kS390) {
    const ByteReader bytes(code, "code", std::endian::big);
    const uint8_t length = bytes.u8(0) < 0x40 ? 2 : bytes.u8(0) < 0xc0 ? 4 : 6;
    if (code.size() < length || bytes.u8(0) == 0) return std::nullopt;
    return read_s390(bytes, length, at.address);
  }
  const ByteReader bytes(code, "code");
  if (at.set == InstructionSet::kThumb) {
    constexpr uint32_t kFirstWide = 0xe800;
    const uint32_t first = bytes.u16(0);
    if (first == 0 || (first >= kFirstWide && code.size() < 4)) return std::nullopt;
    return first < kFirstWide ? read_narrow_thumb({first}, at.address)
                              : read_wide_thumb({first << 16 | bytes.u16(2)}, at.address);
  }
  if (code.size() < 4 || at.address % 4 != 0 || bytes.u32(0) == 0) return std::nullopt;
  return at.set == InstructionSet::kArm ? read_arm({bytes.u32(0)}, at.address)
                                        : read_power({bytes.u32(0)}, at.address);
}

}  // namespace hostfit::isa
