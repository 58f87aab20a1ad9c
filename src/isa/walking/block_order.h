#pragma once

#include <cstdint>
#include <vector>

#include "isa/image/code_image.h"

namespace hostfit::isa {

// The basic blocks of a function, ranked so that paths which part meet again as early as they can: a block
// comes before all that it leads to, a loop before its exits, and blocks that never return before the rest.
class BlockOrder {
 public:
  struct Block {
    uint64_t start;  // as in the file
    uint32_t rank = 0;
    uint32_t loop = 0;  // equal for blocks that can reach each other
  };

  struct Call {
    uint64_t address;
    uint64_t target;
  };

  // The blocks that can be reached from `start` within its function.
  BlockOrder(const CodeImage& image, uint64_t start);

  // Null unless a block starts there.
  const Block* find(uint64_t address) const;
  // The last that starts at or before it; null if none does.
  const Block* around(uint64_t address) const;
  const Range& bounds() const { return bounds_; }
  // The direct ones, and the jumps out of the function.
  const std::vector<Call>& calls() const { return calls_; }
  // Its blocks are not all known, since it jumps by a table.
  bool has_computed_jump() const { return has_computed_jump_; }
  uint64_t end_of(const Block& block) const;
  size_t instruction_count() const { return instruction_count_; }

 private:
  struct Starts {
    uint64_t bits = 0;   // one for each byte where a block starts
    size_t earlier = 0;  // how many start before the first of those
  };

  void list_blocks();

  std::vector<Block> blocks_;  // by address
  std::vector<Call> calls_;
  std::vector<Starts> starts_;  // for each 64 bytes of the function
  Range bounds_;
  size_t instruction_count_ = 0;
  bool has_computed_jump_ = false;
};

}  // namespace hostfit::isa
