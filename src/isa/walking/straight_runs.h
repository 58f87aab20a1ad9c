// Most of a walk is spent in a few loops and helpers. Code that it meets often is decoded once more, up to
// the next branch or call, and its effects are joined into one shorter list.
#pragma once

#include <array>
#include <deque>

#include "isa/image/address_space.h"
#include "isa/walking/frame.h"

namespace hostfit::isa {

// Instructions in a row. Only the last may pass control elsewhere, and one that needs a feature is alone.
struct StraightRun {
  std::span<const Effect> effects;
  size_t count = 0;
  uint64_t end = 0;
  // Of the last instruction.
  uint64_t address = 0;
  const Form* form = nullptr;
  uint64_t target = 0;
};

class StraightRuns {
 public:
  // The memory must outlive it.
  StraightRuns(Family family, const AddressSpace& memory) : family_(family), memory_(memory) {}

  // Each thread has its own decoder, so this comes first.
  void use_this_thread() { decoder_ = &Decoder::of(family_); }

  // Moves the path over its next instructions: at least one, and otherwise at most `most`, and none past
  // `end`. The caller applies their effects. The run lasts until the next use of this or of the decoder.
  // False when there is no instruction.
  bool take(Path& path, uint64_t end, uint64_t most, StraightRun& run);

 private:
  struct Joined {
    const CodeImage* image = nullptr;
    std::vector<Effect> effects;
    Form form;
    StraightRun run;
  };
  struct Visits {
    uint64_t address = 0;
    unsigned count = 0;
    const Joined* joined = nullptr;
  };

  const StraightRun* joined_at(const Module& module, uint64_t address, uint64_t end);
  const Joined& join(const Module& module, uint64_t address, uint64_t end);

  Family family_;
  Decoder* decoder_ = nullptr;
  const AddressSpace& memory_;
  std::array<Visits, 1024> visits_{};  // by a hash of the address
  std::deque<Joined> joined_;
  // Where instructions that are taken singly go on, and the code from there.
  uint64_t midway_ = kAllBits;
  std::string_view code_;
};

}  // namespace hostfit::isa
