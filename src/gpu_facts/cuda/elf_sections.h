#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hostfit {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;  // as much as the file holds
  bool is_cut = false;
  uint64_t address = 0;
  uint64_t flags = 0;
  uint32_t type = 0;
  uint32_t link = 0;

  bool is_code() const;
  bool is_data() const;
};

// The sections of a 64-bit little-endian ELF file, as every host of CUDA and every cubin is.
// A loader reads none of this, so a table that is absent or damaged gives no sections and no error.
class ElfSections {
 public:
  explicit ElfSections(std::string_view file);

  const std::vector<ElfSection>& all() const { return sections_; }
  // Null when there is none.
  const ElfSection* named(std::string_view name) const;
  // The bytes of an exported function or object; empty when there is none.
  std::string_view exported(std::string_view symbol) const;

 private:
  std::vector<ElfSection> sections_;
};

// The offset of `part`, which is not empty, in `bytes` from `start` on, or npos. Much faster than find on
// long input.
size_t find_bytes(std::string_view bytes, std::string_view part, size_t start = 0);

}  // namespace hostfit
