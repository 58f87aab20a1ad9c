// Poetry's forms of a range of versions: ^3.9, ~1.2, 1.2.*, a bare 1.2, and alternatives.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// As version_satisfies takes it. Throws Error.
std::string poetry_specifier(std::string_view constraint);
// The same for Python, of which a bare 3.12 means any patch level.
std::string poetry_pythons(std::string_view constraint);

}  // namespace hostfit
