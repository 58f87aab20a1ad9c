// The spellings that every output format shares.
#pragma once

#include <array>
#include <string_view>

#include "hostfit/report.h"

namespace hostfit {

inline std::string_view name_of(Verdict verdict) {
  return std::to_array<std::string_view>({"loads", "fails", "error", "unknown"})
      .at(static_cast<size_t>(verdict));
}

inline std::string_view name_of(Severity severity) {
  return std::to_array<std::string_view>({"error", "unknown", "warning", "note"})
      .at(static_cast<size_t>(severity));
}

inline std::string_view name_of(Stage stage) {
  return std::to_array<std::string_view>(
             {"install", "import", "crash-at-import", "first-gpu-use", "feature-unavailable", "risk"})
      .at(static_cast<size_t>(stage));
}

}  // namespace hostfit
