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

}  // namespace hostfit
