// The sections that describe a target's GPUs and their software.
#pragma once

#include "hostfit/gpu.h"
#include "profile/sections.h"

namespace hostfit {

// From "sm_90" to its cards.
Section gpus_section(const GpuHost& host);
// From "driver", "CUDA toolkit", "cuDNN", "NCCL" and so on to the newest version installed.
Section newest_versions_section(const GpuStack& stack);
// From each path to what lies there.
Section installations_section(const GpuStack& stack);

}  // namespace hostfit
