#include "floor/ladder.h"

#include <algorithm>

namespace hostfit {

std::optional<size_t> lowest_rung(size_t size, size_t guess, const std::function<bool(size_t)>& does) {
  if (size == 0) return std::nullopt;
  size_t low = 0;
  size_t high = std::min(guess, size - 1);
  if (!does(high)) {
    low = high + 1;
    high = size - 1;
    if (low > high || !does(high)) return std::nullopt;
  } else if (high == 0 || !does(high - 1)) {
    return high;
  } else {
    --high;
  }
  while (low < high) {
    const size_t middle = (low + high) / 2;
    if (does(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return high;
}

}  // namespace hostfit
