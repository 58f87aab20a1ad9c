#include "base/search.h"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hostfit {

size_t find_bytes(std::string_view bytes, std::string_view part, size_t start) {
  if (start >= bytes.size() || part.empty()) return std::string_view::npos;
  using Block = char __attribute__((vector_size(16)));
  // memmem skips ahead by up to the part's length, which pays only for a long part.
  if (part.size() > sizeof(Block)) {
    const void* found = memmem(bytes.data() + start, bytes.size() - start, part.data(), part.size());
    return found != nullptr ? static_cast<const char*>(found) - bytes.data() : std::string_view::npos;
  }
  // Tests sixteen places at once for the first and last byte.
  const auto block_at = [&](size_t at) {
    Block block;
    std::memcpy(&block, bytes.data() + at, sizeof block);
    return block;
  };
  for (; start + part.size() + sizeof(Block) <= bytes.size(); start += sizeof(Block)) {
    const auto hits = std::bit_cast<std::array<uint64_t, 2>>(
        (block_at(start) == part.front()) & (block_at(start + part.size() - 1) == part.back()));
    if ((hits[0] | hits[1]) == 0) continue;
    const size_t found = bytes.substr(start, sizeof(Block) + part.size() - 1).find(part);
    if (found != std::string_view::npos) return start + found;
  }
  return bytes.find(part, start);
}

}  // namespace hostfit
