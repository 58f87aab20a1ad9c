#pragma once

#include "cpu/needs.h"
#include "hostfit/cpu.h"

namespace hostfit {

// What an input requires of the CPU, for each architecture of its files whose code is walked. It decodes all
// of their code, once. `at_load.name` and `in_use.name` are the levels for a baseline or a ceiling.
const std::vector<CpuRequirements>& cpu_requirements_of(const InputPointer& input, Session& session);
// The same for the architectures whose code is only scanned. No audit, ceiling or baseline goes by these.
std::vector<CpuRequirements> scanned_requirements_of(const Input& input, Session& session);

// "vpaddd ymm0, ymm1, ymm2 at 0x1140 in add (add.c:7, -march=haswell)".
std::string describe(const CpuEvidence& evidence);
// What was not followed or decoded, in a few words; empty when there is nothing.
std::string describe_gaps(const CpuCoverage& coverage);

}  // namespace hostfit
