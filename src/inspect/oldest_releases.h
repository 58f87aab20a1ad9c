#pragma once

#include "artifact/input.h"
#include "hostfit/inspection.h"

namespace hostfit {

// For each distribution, the oldest release whose core runtime does for the files.
Strings oldest_release_names(const Inspection& inspection, const Input& input);

}  // namespace hostfit
