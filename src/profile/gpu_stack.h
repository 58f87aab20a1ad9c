// The CUDA software that is installed on a target.
#pragma once

#include "hostfit/gpu.h"
#include "profile/sections.h"
#include "target/target.h"

namespace hostfit {

// Where NVIDIA's installers put libraries, as far as these folders exist. Many are on no search path.
Strings toolkit_folders(const FileSystem& files);

// The GPUs, the driver, and the versions of the toolkits, cuDNN, NCCL and the like, one row for each folder.
GpuStack gpu_stack_of(const Target& target, unsigned jobs = 0);

// The sections of a profile.
// From "sm_90" to its cards.
Section gpus_section(const GpuHost& host);
// From "driver", "CUDA toolkit", "cuDNN", "NCCL" and so on to the newest version installed.
Section newest_versions_section(const GpuStack& stack);
// From each path to what lies there.
Section installations_section(const GpuStack& stack);

}  // namespace hostfit
