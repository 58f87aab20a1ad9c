#pragma once

#include "gpu_facts/cuda/cuda_library.h"
#include "gpu_facts/rocm/rocm_files.h"

namespace hostfit {

// It comes with a GPU's driver, or with CUDA or ROCm, so a wheel is right not to bundle it.
inline bool is_gpu_stack_library(std::string_view name) {
  return cuda_library_named(name) || rocm_library_named(name);
}

}  // namespace hostfit
