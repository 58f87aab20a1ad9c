// Searches among the constants of an ELF file. They pass over its code, which is most of a large one.
#pragma once

#include "base/text.h"

namespace hostfit {

// The C strings that could name a module inside the package: "numpy._core._multiarray_umath".
Strings names_within(std::string_view file, std::string_view package);

bool may_have_constant(std::string_view file, std::string_view text);

}  // namespace hostfit
