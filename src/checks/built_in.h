// What the table of releases adds to a diagnostic, and where it falls short of a capture.
#pragma once

#include "checks/fault_group.h"

namespace hostfit {

// On a built-in target, words what the table does not show, and makes a failure unknown when the table cannot
// vouch for it.
void explain_table_limits(const FaultGroup& group, Diagnostic& finding);

// The target's distribution, from the release on that has `least_libc` and the versions that are missing.
// Nothing when the distribution is not known, or has no such release.
std::optional<Fix> newer_release(const Evidence& evidence, const std::string& least_libc = "");

}  // namespace hostfit
