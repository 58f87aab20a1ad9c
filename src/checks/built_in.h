// What the table of releases adds to findings, and where it falls short of a capture.
#pragma once

#include "checks/checks.h"
#include "hostfit/inspection.h"
#include "target/releases.h"

namespace hostfit {

// Runs after check_loads. On a built-in target, turns failures that the table cannot vouch for into unknowns.
void check_table_limits(const Evidence& evidence, Findings& findings);

// "deploy on ubuntu:20.04 or newer": the target's distribution, from the release on that has `least_libc` and
// the versions that are missing. Empty when the distribution is not known, or has no such release.
std::string newer_release_fix(const Evidence& evidence, const std::string& least_libc = "");

// For each distribution, the oldest release whose core runtime does for the files.
Strings oldest_release_names(const Inspection& inspection, const Input& input);

}  // namespace hostfit
