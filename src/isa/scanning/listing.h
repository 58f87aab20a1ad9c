// The few instructions around one that is at fault, as evidence.
#pragma once

#include <vector>

#include "hostfit/cpu.h"
#include "isa/image/code_image.h"
#include "isa/scanning/scan.h"

namespace hostfit::isa {

constexpr size_t kLinesBefore = 3, kLinesAfter = 2;

// Empty when no instruction is at the address.
std::vector<DisassemblyLine> list_around(const CodeImage& image, uint64_t address);
std::vector<DisassemblyLine> list_around(const CodeMap& map, const Excerpt& excerpt);

}  // namespace hostfit::isa
