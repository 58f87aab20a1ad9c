// The CUDA software that is installed on a target.
#pragma once

#include "base/session.h"
#include "gpu_facts/gpu_host.h"
#include "hostfit/gpu.h"
#include "model/loader_config.h"

namespace hostfit {

// Where NVIDIA's installers put libraries, as far as these folders exist. Many are on no search path.
Strings toolkit_folders(const FileSystem& files);

// The GPUs, the driver, and the versions of the toolkits, cuDNN, NCCL and the like, one row for each folder.
GpuStack installed_cuda_stack(const FileSystem& files, const GpuHost& host, const Environment& environment,
                              const std::optional<LoaderConfig>& loader, Session& session);

}  // namespace hostfit
