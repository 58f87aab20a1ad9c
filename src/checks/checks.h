// Checks turn a simulation into findings. They read no files.
#pragma once

#include <vector>

#include "cpu/needs.h"
#include "gpu/cuda/first_use.h"
#include "hostfit/report.h"
#include "imports/side_effects.h"
#include "imports/simulation.h"

namespace hostfit {

struct Evidence {
  const Deployment& deployment;
  const Simulation& simulation;
  SideEffects side_effects;
  GpuUse gpu;
  CpuNeeds cpu;
};

using Findings = std::vector<Finding>;

// Would an installer take the wheels?
void check_tags(const Evidence& evidence, Findings& findings);
// The loader's faults, one finding for each cause.
void check_loads(const Evidence& evidence, Findings& findings);
void check_cpu(const Evidence& evidence, Findings& findings);
void check_cpu_vendor(const Evidence& evidence, Findings& findings);
// What the answer would hang on, had the target a CPU.
void state_cpu_assumptions(const Evidence& evidence, Result& result);
void check_path_conflicts(const Evidence& evidence, Findings& findings);
void check_requirements(const Evidence& evidence, Findings& findings);
void check_openmp(const Evidence& evidence, Findings& findings);
void check_fast_math(const Evidence& evidence, Findings& findings);
void check_numpy_abi(const Evidence& evidence, Findings& findings);

// Whether the wheels are for this architecture and C library at all. If not, their load errors would be
// noise.
bool is_for_this_platform(const Deployment& deployment);

// Runs every check, and sums up.
Result judge(const Evidence& evidence, bool with_tree);

}  // namespace hostfit
