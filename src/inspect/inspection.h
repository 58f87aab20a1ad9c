#pragma once

#include "artifact/input.h"
#include "hostfit/inspection.h"

namespace hostfit {

// Sums up what an input's native files require. Throws Error.
Inspection inspect_input(const Input& input);

}  // namespace hostfit
