#include "base/search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hostfit {
namespace {

using ByteBlock = int8_t __attribute__((vector_size(16)));

ByteBlock block_at(std::string_view bytes, size_t at) {
  ByteBlock block;
  std::memcpy(&block, bytes.data() + at, sizeof block);
  return block;
}

bool is_any_set(ByteBlock block) {
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(block);
  return (halves[0] | halves[1]) != 0;
}

}  // namespace

size_t find_bytes(std::string_view bytes, std::string_view part, size_t start) {
  if (start >= bytes.size() || part.empty()) return std::string_view::npos;
  // memmem is slower, but its worst case does not grow with the part.
  constexpr size_t kLongPart = 64, kStep = 2 * sizeof(ByteBlock);
  if (part.size() > kLongPart) {
    const void* found = memmem(bytes.data() + start, bytes.size() - start, part.data(), part.size());
    return found != nullptr ? static_cast<const char*>(found) - bytes.data() : std::string_view::npos;
  }
  // Tests many places at once for the first, middle and last byte.
  const auto hits_from = [&](size_t at) {
    const auto has = [&](size_t index) {
      return block_at(bytes, at + index) == static_cast<int8_t>(part[index]);
    };
    return has(0) & has(part.size() / 2) & has(part.size() - 1);
  };
  for (; start + part.size() + kStep <= bytes.size(); start += kStep) {
    if (!is_any_set(hits_from(start) | hits_from(start + sizeof(ByteBlock)))) continue;
    const size_t found = bytes.substr(start, kStep + part.size() - 1).find(part);
    if (found != std::string_view::npos) return start + found;
  }
  return bytes.find(part, start);
}

size_t count_bytes(std::string_view bytes, char wanted) {
  size_t count = 0;
  for (; bytes.size() >= sizeof(ByteBlock); bytes.remove_prefix(sizeof(ByteBlock))) {
    const auto halves =
        std::bit_cast<std::array<uint64_t, 2>>((block_at(bytes, 0) == static_cast<int8_t>(wanted)) & 1);
    // The top byte of the product is the sum of all eight.
    count += (halves[0] + halves[1]) * 0x0101010101010101 >> 56;
  }
  return count + std::ranges::count(bytes, wanted);
}

}  // namespace hostfit
