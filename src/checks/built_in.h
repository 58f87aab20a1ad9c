// What the table of releases adds to a diagnostic, and where it falls short of a capture.
#pragma once

#include "checks/fault_group.h"

namespace hostfit {

// On a built-in target, explains what the table lacks. A failure that the table cannot prove is unknown.
void explain_table_limits(const FaultGroup& group, Diagnostic& finding);

// The target's distribution, from the release on that has `least_libc` and the versions that are missing.
// Nothing when the distribution is not known, or has no such release.
std::optional<Fix> newer_release(const Evidence& evidence, const std::string& least_libc = "");

}  // namespace hostfit
