#pragma once

#include "artifact/input.h"
#include "model/diagnostic.h"

namespace hostfit {

// What was not read is never a pass. A folder that was not walked has nothing to report.
std::optional<Diagnostic> unread_files_of(const Input& input, bool was_walked);

}  // namespace hostfit
