#pragma once

#include "checks/checks.h"
#include "checks/fault_group.h"

namespace hostfit {

// Would the first use of a GPU work?
void check_gpu_use(const Evidence& evidence, Findings& findings);
// The GPUs and driver that were judged by, and what was assumed of them.
void describe_gpus(const Evidence& evidence, Result& result);

// When the loader misses one of NVIDIA's libraries, names the wheel that has it. Gives whether it is one.
bool explain_missing_cuda_library(const FaultGroup& group, Finding& finding);
// When a function is missing from libcuda, names the driver that has it. Gives whether that is so.
bool explain_missing_driver_function(const FaultGroup& group, Finding& finding);

}  // namespace hostfit
