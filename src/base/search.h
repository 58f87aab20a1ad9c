#pragma once

#include <cstddef>
#include <string_view>

namespace hostfit {

// The offset of `part` in `bytes` from `start` on; npos when it is not there or is empty.
// On long input it is much faster than string_view::find, which stops wherever the first byte occurs.
size_t find_bytes(std::string_view bytes, std::string_view part, size_t start = 0);

size_t count_bytes(std::string_view bytes, char wanted);

inline bool has_bytes(std::string_view bytes, std::string_view part) {
  return find_bytes(bytes, part) != std::string_view::npos;
}

// A binary search: how many of 0 to count - 1 satisfy `is_before`, which should hold for a prefix of them.
// Unlike std::partition_point, it is defined for a table that only claims to be sorted.
template <typename Predicate>
size_t count_before(size_t count, const Predicate& is_before) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    is_before(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

}  // namespace hostfit
