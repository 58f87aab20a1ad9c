// Finds the instructions of a function by following its branches, so that data among them is never decoded.
#pragma once

#include <vector>

#include "isa/decoding/instruction.h"
#include "isa/image/code_image.h"

namespace hostfit::isa {

// The function around an address; or, where .eh_frame describes none, a stretch from there on.
inline Range function_bounds(const CodeImage& image, uint64_t address) {
  constexpr uint64_t kLongestUndescribed = 65536;
  if (const auto described = image.function_around(address)) return *described;
  const uint64_t room = std::min<uint64_t>(image.code_at(address).size(), kLongestUndescribed);
  return {address, address + std::min(room, image.next_function(address).value_or(kAllBits) - address)};
}

class Descent {
 public:
  explicit Descent(const CodeImage& image) : image_(image), decoder_(Decoder::of(image.family())) {}

  void begin(Range bounds) {
    bounds_ = bounds;
    code_ = image_.code_at(bounds.start).substr(0, bounds.size());
    seen_.assign(code_.size(), 0);
  }

  // Calls `visit(address, instruction)` once for all that can be reached from `start` within the bounds.
  // Returns how many places could not be decoded.
  template <typename Visit>
  size_t follow(uint64_t start, const Visit& visit) {
    size_t undecodable = 0;
    for (open_.assign(1, start); !open_.empty();) {
      uint64_t offset = open_.back() - bounds_.start;
      open_.pop_back();
      for (Instruction instruction; offset < code_.size() && seen_[offset] == 0;) {
        const uint64_t address = bounds_.start + offset;
        if (!decoder_.decode({code_.data() + offset, code_.size() - offset}, address, instruction)) {
          seen_[offset] = 1;
          ++undecodable;
          break;
        }
        const Form& form = *instruction.form;
        seen_[offset] = form.length;
        offset += form.length;
        visit(address, instruction);
        if (form.flow == Flow::kNext || form.flow == Flow::kCall) continue;
        if (form.has_target) open_.push_back(instruction.target);
        if (form.flow != Flow::kBranch) break;
      }
    }
    return undecodable;
  }

  // Of the instruction that was followed there; else 1.
  uint64_t length_at(uint64_t address) const {
    const uint64_t offset = address - bounds_.start;
    return offset < seen_.size() ? std::max<uint64_t>(seen_[offset], 1) : bounds_.size();
  }

  // The stretches that nothing has reached.
  std::vector<Range> gaps() const {
    std::vector<Range> found;
    for (uint64_t offset = 0; offset < seen_.size();) {
      const uint64_t start = offset;
      while (offset < seen_.size() && seen_[offset] == 0) ++offset;
      if (offset > start) found.push_back({bounds_.start + start, bounds_.start + offset});
      if (offset < seen_.size()) offset += seen_[offset];
    }
    return found;
  }

 private:
  const CodeImage& image_;
  Decoder& decoder_;
  Range bounds_;
  std::string_view code_;
  std::vector<uint8_t> seen_;  // the length of the instruction that starts at each byte
  std::vector<uint64_t> open_;
};

}  // namespace hostfit::isa
