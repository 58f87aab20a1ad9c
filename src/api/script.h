#pragma once

#include "artifact/input.h"
#include "hostfit/hostfit.h"

namespace hostfit {

// A module that holds only the import statements of the request's script, on their own lines, and the
// script's folder for the modules beside it. The module joins the request's imports. Empty without a script.
std::vector<InputPointer> read_script(CheckRequest& request, Session& session);

}  // namespace hostfit
