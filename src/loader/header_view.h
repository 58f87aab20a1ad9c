#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "elf/headers.h"
#include "model/object_facts.h"

namespace hostfit {

// A file's ELF header as a loader of the given architecture reads it, right or wrong.
class HeaderView {
 public:
  HeaderView(const ObjectFacts& facts, const Architecture& reader)
      : header_(read_elf_header_as(
            facts.head, {reader.is_64_bit, reader.big_endian ? std::endian::big : std::endian::little})) {}

  // The accessors may be used only when this holds.
  bool complete() const { return header_.has_value(); }

  uint8_t ident(size_t index) const { return header_->ident.at(index); }
  uint16_t type() const { return header_->type; }
  uint16_t machine() const { return header_->machine; }
  uint32_t version() const { return header_->version; }
  uint32_t flags() const { return header_->flags; }
  bool has_own_class() const { return header_->has_own_class; }
  bool has_own_program_header_size() const { return header_->has_own_program_header_size; }

 private:
  std::optional<ElfHeader> header_;
};

inline bool fits_address_space(const ObjectFacts& facts, const Architecture& architecture) {
  if (facts.loads.empty()) return true;
  const uint64_t span =
      facts.loads.back().address + facts.loads.back().memory_size - facts.loads.front().address;
  return span < uint64_t{1} << (architecture.is_64_bit ? 47 : 32);
}

}  // namespace hostfit
