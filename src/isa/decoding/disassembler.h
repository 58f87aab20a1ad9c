// The one place that calls Capstone. Versions 4 and 5 both serve.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

struct cs_insn;

namespace hostfit::isa {

enum class InstructionSet : uint8_t { kX86, kAarch64, kArm, kThumb, kPower, kS390 };

// For one thread at a time. For Thumb it remembers an IT instruction, and applies it to those that follow.
class Disassembler {
 public:
  struct Decoded {
    size_t length = 0;
    std::string text;  // "vadd.f64 d0, d1, d2"
    Strings groups;    // Capstone's names: "neon"

    std::string_view mnemonic() const { return cut(text, " ").first; }
  };

  explicit Disassembler(InstructionSet set);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  // Nothing when Capstone does not know the instruction that `code` starts with.
  std::optional<Decoded> decode(std::string_view code, uint64_t address);

 private:
  InstructionSet set_;
  size_t handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace hostfit::isa
