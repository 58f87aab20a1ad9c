#pragma once

#include <memory>

#include "isa/decoding/bit_fields.h"
#include "isa/decoding/instruction.h"

namespace hostfit::isa {

constexpr Slot kArmStack = 31;

Condition arm_condition(uint32_t code);
std::unique_ptr<Decoder> make_aarch64_decoder();
void lift_aarch64(BitFields word, std::vector<Effect>& effects);

}  // namespace hostfit::isa
