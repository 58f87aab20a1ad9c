#pragma once

#include <vector>

#include "hostfit/cpu.h"
#include "render/page.h"

namespace hostfit {

// Aligned lines of address, bytes and text. An arrow marks the one at fault.
Strings disassembly_lines(const std::vector<DisassemblyLine>& lines);
// Only with --verbose.
void write_disassembly(std::string_view label, const std::vector<DisassemblyLine>& lines, Page& page);

}  // namespace hostfit
