#pragma once

#include "artifact/input.h"

namespace hostfit {

// What was not read is never a pass. A folder that was not walked has nothing to report.
void report_unread_files(const Input& input, bool was_walked, std::vector<Finding>& findings);

}  // namespace hostfit
