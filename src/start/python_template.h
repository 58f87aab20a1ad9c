// Python code in a here-document, into which the shell puts values that are not known or may not be shown.
#pragma once

#include "shell/system.h"

namespace hostfit::start {

// Each string or argument that holds such a value becomes an unknown one. Nothing if one may be code.
std::optional<std::string> code_of_template(const shell::Words& pieces);

}  // namespace hostfit::start
