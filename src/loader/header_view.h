#pragma once

#include <bit>
#include <cstdint>

#include "base/bytes.h"
#include "model/object_facts.h"

namespace hostfit {

// A file's ELF header as a loader of the given architecture reads it, right or wrong.
class HeaderView {
 public:
  HeaderView(const ObjectFacts& facts, const Architecture& reader)
      : bytes_(facts.head, "the ELF header", reader.big_endian ? std::endian::big : std::endian::little),
        wide_(reader.is_64_bit) {}

  // The accessors may be used only when this holds.
  bool complete() const { return bytes_.size() >= (wide_ ? 64U : 52U); }

  uint8_t ident(size_t index) const { return bytes_.u8(index); }
  uint16_t type() const { return bytes_.u16(16); }
  uint16_t machine() const { return bytes_.u16(18); }
  uint32_t version() const { return bytes_.u32(20); }
  uint32_t flags() const { return bytes_.u32(wide_ ? 48 : 36); }
  bool has_own_class() const { return ident(4) == (wide_ ? 2 : 1); }
  bool has_own_program_header_size() const { return bytes_.u16(wide_ ? 54 : 42) == (wide_ ? 56 : 32); }

 private:
  ByteReader bytes_;
  bool wide_;
};

inline bool fits_address_space(const ObjectFacts& facts, const Architecture& architecture) {
  if (facts.loads.empty()) return true;
  const uint64_t span =
      facts.loads.back().address + facts.loads.back().memory_size - facts.loads.front().address;
  return span < uint64_t{1} << (architecture.is_64_bit ? 47 : 32);
}

}  // namespace hostfit
