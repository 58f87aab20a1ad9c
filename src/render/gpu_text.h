#pragma once

#include "hostfit/gpu.h"
#include "render/page.h"

namespace hostfit {

// Each writes nothing when there is nothing of CUDA.
void write_gpu_needs(const GpuNeeds& needs, Page& page);
void write_gpu_needs(const RocmNeeds& needs, Page& page);

}  // namespace hostfit
