#pragma once

#include <memory>

#include "isa/decoding/instruction.h"

struct ZydisDecodedInstruction_;
struct ZydisDecodedOperand_;

namespace hostfit::isa {

constexpr Slot kRax = 0, kRcx = 1, kRdx = 2, kRbx = 3, kRsp = 4, kRbp = 5, kRsi = 6, kRdi = 7;

std::unique_ptr<Decoder> make_x86_decoder();

// The effects name the displacement and the immediate by their slots, so they serve the whole form.
void lift_x86(const ZydisDecodedInstruction_& instruction, const ZydisDecodedOperand_* operands,
              std::vector<Effect>& effects);

}  // namespace hostfit::isa
