#pragma once

#include "gpu/cuda/first_use.h"
#include "model/diagnostic.h"

namespace hostfit {

struct GpuCase {
  const Deployment& deployment;
  const Simulation& simulation;
  const GpuUse& gpu;
};

// Would the first use of a GPU work?
Diagnostics check_gpu_use(const GpuCase& evidence);

// What was assumed of the GPU and the driver.
Strings gpu_assumptions(const GpuCase& evidence);

// When the loader misses a library of one vendor's on a target that has only the other's GPUs, says so.
bool explain_other_vendor(const GpuHost& host, const Fault& fault, Diagnostic& finding);

}  // namespace hostfit
