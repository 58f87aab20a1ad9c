#pragma once

#include "artifact/input.h"
#include "hostfit/gpu.h"

namespace hostfit {

RocmNeeds rocm_needs_of(const Input& input, Session& session);

}  // namespace hostfit
