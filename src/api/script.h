#pragma once

#include "artifact/input.h"

namespace hostfit {

// The script with its folder, for the modules beside it. Null without one. `is_among_packages` makes it one
// of the things that a check without --import tries.
InputPointer read_script(const std::string& path, bool is_among_packages, Session& session);

}  // namespace hostfit
