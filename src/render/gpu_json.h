#pragma once

#include <nlohmann/json_fwd.hpp>

#include "hostfit/gpu.h"

namespace hostfit {

// Null when there is nothing of CUDA.
nlohmann::ordered_json gpu_needs_as_json(const GpuNeeds& needs);
nlohmann::ordered_json gpu_needs_as_json(const RocmNeeds& needs);

}  // namespace hostfit
