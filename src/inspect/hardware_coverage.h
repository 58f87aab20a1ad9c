#pragma once

#include <vector>

#include "artifact/input.h"
#include "hostfit/report.h"

namespace hostfit {

// The CPUs and GPUs that each input with native code runs on. Inputs that fare alike share an entry.
std::vector<HardwareCoverage> hardware_coverage(const std::vector<InputPointer>& inputs, Session& session);

}  // namespace hostfit
