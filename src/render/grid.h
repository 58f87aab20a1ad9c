#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace hostfit {

// Pads cells into columns, and gives the lines.
Strings aligned_lines(const std::vector<Strings>& rows, size_t indent);

}  // namespace hostfit
