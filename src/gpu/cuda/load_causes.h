// What CUDA adds to the explanation of a loader's fault.
#pragma once

#include "gpu/cuda/first_use.h"
#include "model/diagnostic.h"

namespace hostfit {

// For some of NVIDIA's libraries, their wheels and packages. `cuda_major` is that of the file which needs
// them.
Fixes ways_to_install(const Strings& sonames, std::optional<int> cuda_major);
// When the loader misses one of NVIDIA's libraries, names the wheel that has it. Gives whether it is one.
bool explain_missing_cuda_library(const std::vector<const Fault*>& faults, const GpuUse& use,
                                  Diagnostic& finding);
// When a function is missing from libcuda, names the driver that has it. Gives whether that is so.
bool explain_missing_driver_function(const Fault& fault, Diagnostic& finding);

}  // namespace hostfit
