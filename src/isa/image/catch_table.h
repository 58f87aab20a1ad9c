#pragma once

#include <cstdint>
#include <vector>

#include "isa/image/code_image.h"

namespace hostfit::isa {

struct CatchClause {
  uint64_t landing_pad = 0;
  uint64_t selector = 0;   // by which the code there knows this clause
  uint64_t type_slot = 0;  // the word that points to its type_info; 0 for `catch (...)`
};

// The C++ handlers around a call, innermost first, from its function's language-specific data area.
// Throws Error for a table that is damaged, or in an encoding that compilers do not use in shared objects.
std::vector<CatchClause> catch_clauses_at(const CodeImage& image, uint64_t address);

}  // namespace hostfit::isa
