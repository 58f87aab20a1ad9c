#pragma once

#include <cstdint>

namespace hostfit::isa {

// An instruction whose fields lie at fixed bits.
struct BitFields {
  uint32_t word;

  uint32_t field(unsigned low, unsigned width) const { return (word >> low) & ((uint32_t{1} << width) - 1); }
  bool bit(unsigned position) const { return field(position, 1) != 0; }
  uint64_t signed_field(unsigned low, unsigned width) const {
    const uint64_t sign = uint64_t{1} << (width - 1);
    return (field(low, width) ^ sign) - sign;
  }
  bool is(uint32_t mask, uint32_t pattern) const { return (word & mask) == pattern; }
};

}  // namespace hostfit::isa
