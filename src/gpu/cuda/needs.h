#pragma once

#include "artifact/input.h"
#include "hostfit/gpu.h"

namespace hostfit {

// An input's minimum driver, its coverage of each known GPU, and what they come from. Scans its native files.
GpuNeeds gpu_needs_of(const Input& input, Session& session);

}  // namespace hostfit
