#pragma once

#include <string_view>
#include <vector>

#include "base/text.h"

namespace hostfit {

// A library that a file says it may open: an entry of `.note.dlopen`.
struct DlopenNote {
  Strings sonames;  // alternatives, the preferred one first
  bool is_only_suggested = false;
};

// Entries that make no sense are left out. Throws Error when the file's headers cannot be read.
std::vector<DlopenNote> read_dlopen_notes(std::string_view file);

}  // namespace hostfit
