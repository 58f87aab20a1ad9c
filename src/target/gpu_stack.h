// The CUDA software that is installed on a target.
#pragma once

#include <vector>

#include "hostfit/gpu.h"
#include "target/cuda_files.h"
#include "target/target.h"

namespace hostfit {

// Where NVIDIA's installers put libraries, as far as these folders exist. Many are on no search path.
Strings toolkit_folders(const FileSystem& files);

// NVIDIA's libraries in those folders and wherever the loader looks, each once.
std::vector<CudaFile> installed_cuda_files(const Target& target, unsigned jobs);

// The GPUs, the driver, and the versions of the toolkits, cuDNN, NCCL and the like, one row for each folder.
GpuStack gpu_stack_of(const Target& target, unsigned jobs = 0);

}  // namespace hostfit
