// The AMD GPUs that the HIP runtime shows to a process.
#pragma once

#include "target/target.h"

namespace hostfit {

struct VisibleGpu : AmdGpu {
  size_t index = 0;               // among all of the machine's
  std::string override_variable;  // that gave it its target; empty when it has its own
  bool has_invalid_override = false;
  std::string own_processor;
};

std::vector<VisibleGpu> visible_amd_gpus(const Target& target);

}  // namespace hostfit
