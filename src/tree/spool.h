#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "base/bytes.h"

namespace hostfit {

// Zeroed room for what is decompressed, in chunks: the first in memory, the others in nameless temporary
// files.
class Spool {
 public:
  std::pair<Bytes, std::span<char>> take(uint64_t size) {
    if (size > free_.size()) {
      const auto remember = [&](std::span<char> room) { free_ = room; };
      const bool in_memory = chunk_.size() == 0 && size <= kChunk;
      chunk_ = in_memory ? Bytes::filled(kChunk, remember)
                         : Bytes::filled_on_disk(std::max(size, kChunk), remember);
    }
    const size_t offset = chunk_.size() - free_.size();
    return {chunk_.slice(offset, size), std::exchange(free_, free_.subspan(size)).first(size)};
  }

 private:
  static constexpr uint64_t kChunk = uint64_t{16} << 20;

  Bytes chunk_;
  std::span<char> free_;  // the end of the chunk, of which no slice has been given out
};

}  // namespace hostfit
