// Shortens the effects of several instructions in a row.
#pragma once

#include <span>
#include <vector>

#include "isa/decoding/instruction.h"

namespace hostfit::isa {

// False when one of them touches more than its operands name.
bool can_simplify(std::span<const Effect> effects);
// The result does the same to memory, the registers, kDestination and kTested.
std::vector<Effect> simplified(std::vector<Effect> effects);

}  // namespace hostfit::isa
