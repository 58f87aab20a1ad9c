#pragma once

#include "checks/checks.h"

namespace hostfit {

// Runs after check_loads. On a profile, says which folders a search needed that were not scanned.
void check_profile_limits(const Evidence& evidence, Findings& findings);

}  // namespace hostfit
