// What a machine has of AMD GPUs and of ROCm.
#pragma once

#include <optional>

#include "gpu_facts/rocm/amd_gpu.h"
#include "hostfit/gpu.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

// From the kernel's topology in /sys.
std::vector<AmdGpu> read_amd_gpus(const FileSystem& files);
// The library folders of /opt/rocm and its like.
Strings rocm_folders(const FileSystem& files);
// The releases under /opt, and ROCm's libraries there and in the loader's default folders.
std::vector<InstalledCudaLibrary> installed_rocm(const FileSystem& files,
                                                 const std::optional<LoaderConfig>& loader);
// Looks at a library's files for each GPU, so that a profile keeps them.
void look_at_rocm_data(const FileSystem& files, std::string_view library_path);

}  // namespace hostfit
