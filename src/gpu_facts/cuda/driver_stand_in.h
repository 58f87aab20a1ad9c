// --gpu and --driver imply the driver's libraries, so stand-ins are made for them.
#pragma once

#include "gpu_facts/gpu_host.h"
#include "model/loader_config.h"

namespace hostfit {

// Where they go: the first of the loader's default folders that exists. Empty when the target's own serve.
std::string folder_for_driver(const GpuHost& host, const LoaderConfig& loader, const FileSystem& files);

// For the files in `users`. `model` is any sound library of the target. libcuda leads into `compat_folder`,
// if one is given.
TreePointer driver_stand_ins(const GpuHost& host, const ObjectFacts& model,
                             const std::vector<FactsPointer>& users, std::string_view compat_folder);

}  // namespace hostfit
