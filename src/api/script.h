#pragma once

#include "artifact/input.h"

namespace hostfit {

// A module that holds only the script's import statements, on their own lines, as the first input's entry
// module; and the script's folder, for the modules beside it. Empty without a script.
std::vector<InputPointer> read_script(const std::string& script, Session& session);

}  // namespace hostfit
