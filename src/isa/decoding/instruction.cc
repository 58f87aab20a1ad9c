#include "isa/decoding/instruction.h"

#include "isa/decoding/aarch64.h"
#include "isa/decoding/x86.h"

namespace hostfit::isa {

Decoder& Decoder::of(Family family) {
  thread_local std::array<std::unique_ptr<Decoder>, 2> decoders;
  auto& decoder = decoders.at(static_cast<size_t>(family));
  if (!decoder) decoder = family == Family::kX86 ? make_x86_decoder() : make_aarch64_decoder();
  return *decoder;
}

const Convention& Convention::of(Family family) {
  static const Convention x86{
      kRsp, kRax, {kRdi, kRsi, kRdx, kRcx, 8, 9}, {kRbx, kRsp, kRbp, 12, 13, 14, 15}, 8};
  static const Convention arm{
      kArmStack, 0, {0, 1, 2, 3, 4, 5, 6, 7}, {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, kArmStack}, 0};
  return family == Family::kX86 ? x86 : arm;
}

}  // namespace hostfit::isa
