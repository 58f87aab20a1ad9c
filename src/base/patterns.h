#pragma once

#include "base/text.h"

namespace hostfit {

// ${NAME#PATTERN} and its kin, by their `operation`. It tries each length.
inline std::string without_match(const std::string& text, const std::string& pattern,
                                 std::string_view operation) {
  const bool is_start = operation[0] == '#';
  for (size_t step = 0; step <= text.size(); ++step) {
    const size_t length = operation.size() == 1 ? step : text.size() - step;
    if (matches_pattern(pattern, text.substr(is_start ? 0 : text.size() - length, length)))
      return text.substr(is_start ? length : 0, text.size() - length);
  }
  return text;
}

}  // namespace hostfit
