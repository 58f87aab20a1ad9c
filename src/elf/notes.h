#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "elf/records.h"

namespace hostfit {

struct ElfNote {
  std::string_view owner;  // with its final NUL
  uint32_t type = 0;
  std::string_view description;
};

// The notes of a segment whose `alignment` is 4 or 8. Like a loader, it stops at the first that does not fit.
std::vector<ElfNote> read_notes(std::string_view segment, uint64_t alignment, ElfFormat format);

}  // namespace hostfit
