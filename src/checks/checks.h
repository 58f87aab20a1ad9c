// Checks turn a simulation into diagnostics. Each gives its own, and sees no other's.
#pragma once

#include "cpu/needs.h"
#include "gpu/cuda/first_use.h"
#include "imports/compiled/side_effects.h"
#include "imports/simulation.h"
#include "model/assessment.h"

namespace hostfit {

struct Evidence {
  const Deployment& deployment;
  const Simulation& simulation;
  SideEffects side_effects;
  GpuUse gpu;
  CpuNeeds cpu;
};

// Would an installer take the wheels?
Diagnostics check_tags(const Evidence& evidence);
Diagnostics check_declared_glibc(const Evidence& evidence);
Diagnostics check_layer_folders(const Evidence& evidence);
// The loader's faults, one diagnostic for each cause.
Diagnostics check_loads(const Evidence& evidence);

Diagnostics check_path_conflicts(const Evidence& evidence);
Diagnostics check_requirements(const Evidence& evidence);
Diagnostics check_openmp(const Evidence& evidence);
Diagnostics check_fast_math(const Evidence& evidence);
Diagnostics check_fips(const Evidence& evidence);
Diagnostics check_numpy_abi(const Evidence& evidence);
Diagnostics check_free_threading(const Evidence& evidence);

HostNeeds find_host_needs(const Evidence& evidence);

// Gives each diagnostic its owners, and each distribution its verdict. Whoever only uses a distribution is
// not told to rebuild it.
void judge_packages(const Deployment& deployment, Assessment& result);

// Whether the wheels can be had, and are for this architecture and C library. If not, load errors are noise.
bool is_for_this_platform(const Deployment& deployment);

// The subject and the target, with no diagnostics yet.
Assessment summarise(const Deployment& deployment);
// Runs every check, and sums up.
Assessment assess(const Evidence& evidence, bool with_tree);

}  // namespace hostfit
