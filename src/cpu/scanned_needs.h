// The needs of 32-bit ARM, ppc64le and s390x code, which is scanned and not walked.
#pragma once

#include "cpu/needs.h"

namespace hostfit {

// What the scanned files of a process contain and its CPU lacks.
CpuNeeds scanned_needs_of(const Startup& startup);
// All that an input's files of one such architecture contain.
CpuNeeds survey_scanned_needs(const Input& input, isa::Family family, Session& session);

}  // namespace hostfit
