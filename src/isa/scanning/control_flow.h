// Where control goes after a 32-bit ARM, Thumb, POWER or s390x instruction, and which bytes it reads as data.
// That is read from the fixed fields, so it holds for instructions that Capstone does not know.
#pragma once

#include <optional>
#include <string_view>

#include "isa/decoding/disassembler.h"
#include "isa/decoding/instruction.h"

namespace hostfit::isa {

struct CodeAddress {
  uint64_t address = 0;
  InstructionSet set = InstructionSet::kArm;
};

// On ARM, the lowest bit of a pointer to a function says that it is Thumb.
constexpr CodeAddress arm_code_at(uint64_t pointer) {
  return {pointer & ~uint64_t{1}, pointer % 2 != 0 ? InstructionSet::kThumb : InstructionSet::kArm};
}

// The table of a switch, which compilers put right after its jump.
enum class JumpTable : uint8_t {
  kNone,
  kBytes,      // Thumb's tbb
  kHalfwords,  // and tbh
  kBranches,   // one `b` for each case, or the cases themselves
  kDistances,  // words that count from the table's start; it may just as well be absent
};

struct ControlFlow {
  uint8_t length = 0;
  // The bytes as a number, less the distance of a call, so that all calls are one instruction to a cache.
  uint64_t encoding = 0;
  Flow flow = Flow::kNext;
  bool is_conditional = false;  // it may do nothing; so a conditional branch is a kJump
  std::optional<CodeAddress> target;
  JumpTable table = JumpTable::kNone;
  std::optional<uint8_t> compares_with;  // Thumb's cmp of a small number, which may bound a switch
  uint8_t conditional_after = 0;         // for Thumb's IT: how many instructions it governs

  // A constant among the code, which it loads; or, with a size of 0, only points to.
  std::optional<uint64_t> literal;
  uint8_t literal_size = 0;
  // ARM code makes an address by loading a distance into a register, and then adding the PC to it.
  std::optional<uint8_t> loads_register;
  std::optional<uint8_t> adds_pc_to;
};

// Nothing when `code` is too short, the address is misaligned, or the bytes are zero, which is never code.
std::optional<ControlFlow> read_control_flow(std::string_view code, CodeAddress at);

}  // namespace hostfit::isa
