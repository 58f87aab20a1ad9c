// Where a profile falls short of the machine that it was taken from.
#pragma once

#include "checks/fault_group.h"

namespace hostfit {

// On a profile, the folders that the search for a library needed, and that were not scanned.
Strings unscanned_folders(const FaultGroup& group);
// Whether the library was found after those. One such folder at the head of the search path casts the same
// doubt on every library.
bool is_found_past_unscanned(const FaultGroup& group);

void explain_profile_limits(const FaultGroup& group, Diagnostic& finding);

}  // namespace hostfit
