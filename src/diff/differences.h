// From two sets of facts to what differs between them.
#pragma once

#include "artifact/input.h"
#include "hostfit/diff.h"
#include "model/assessment.h"
#include "profile/sections.h"

namespace hostfit {

Comparison compare_hosts(const Sections& first, const Sections& second);
// Throws Error.
Comparison compare_wheels(const InputPointer& first, const InputPointer& second, Session& session);
// Keeps the differences that bear on some files, given their results, with trees, on each of the two hosts.
void keep_relevant(const std::vector<const Assessment*>& on_first,
                   const std::vector<const Assessment*>& on_second, Comparison& comparison);

}  // namespace hostfit
