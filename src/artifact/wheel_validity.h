#pragma once

#include <optional>

#include "artifact/input.h"
#include "model/diagnostic.h"

namespace hostfit {

// Why an installer would refuse the wheel on every machine, if it would.
std::optional<Diagnostic> layout_fault(const Input& wheel);

}  // namespace hostfit
