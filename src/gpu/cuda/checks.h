// The checks of NVIDIA's GPUs.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "gpu/cuda/first_use.h"
#include "gpu/diagnostics.h"
#include "gpu/findings.h"

namespace hostfit {

struct DriverCheck {
  Diagnostics findings;
  std::optional<Driver> driver;         // whose limits apply; nothing when it is unknown, or fails by itself
  std::set<std::string> too_new_files;  // for it, so that CUDA would not get as far as their kernels
};

DriverCheck check_driver(const GpuCase& evidence);
Diagnostics check_kernels(const GpuCase& evidence, const DriverCheck& driver);
Diagnostics check_cuda_libraries(const GpuCase& evidence);
// Whether the NVIDIA Container Toolkit would start the image.
Diagnostics check_container_start(const Deployment& deployment);

}  // namespace hostfit
