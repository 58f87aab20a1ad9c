#pragma once

#include <array>
#include <memory>
#include <vector>

#include "isa/scanning/control_flow.h"

namespace hostfit::isa {

// Asks Capstone which features a 32-bit ARM, POWER or s390x instruction needs, and remembers the answers.
class FeatureFinder {
 public:
  // This thread's finder.
  static FeatureFinder& of(InstructionSet set);
  explicit FeatureFinder(InstructionSet set);

  // Null when Capstone does not know the instruction. Equal sets have one address, which lasts.
  const FeatureSet* needs_of(std::string_view code, const ControlFlow& step);

 private:
  // One word of the `decoder` column: GROUP, GROUP:PATTERN or :PATTERN.
  struct Match {
    size_t feature;
    std::string_view group;
    std::string_view pattern;
  };
  struct Answer {
    uint64_t encoding = 0;  // no instruction is zero
    const FeatureSet* needs = nullptr;
  };
  static constexpr unsigned kAnswerBits = 17;

  const FeatureSet* needs_of(const Disassembler::Decoded& decoded);

  Disassembler disassembler_;
  bool is_thumb_;
  std::vector<Match> matches_;
  std::vector<std::unique_ptr<FeatureSet>> sets_;
  std::vector<Answer> answers_{size_t{1} << kAnswerBits};
};

}  // namespace hostfit::isa
