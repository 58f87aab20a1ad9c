// The checks of AMD's GPUs.
#pragma once

#include "gpu/diagnostics.h"
#include "gpu/rocm/visible_gpus.h"

namespace hostfit {

// The loaded files that use ROCm, or are its libraries; the package's own first.
std::vector<BroughtFile> rocm_files_of(const Simulation& simulation);
Diagnostics check_hip_code(const Deployment& deployment, const std::vector<BroughtFile>& files,
                           const std::vector<VisibleGpu>& gpus);
// Whether rocBLAS and hipBLASLt have their files for each GPU.
Diagnostics check_rocm_data(const Deployment& deployment, const std::vector<BroughtFile>& files,
                            const std::vector<VisibleGpu>& gpus);
// When the loader misses one of ROCm's libraries, says which. Gives whether it is one.
bool explain_missing_rocm_library(const Fault& fault, Diagnostic& finding);

}  // namespace hostfit
