#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "elf/records.h"

namespace hostfit {

struct ElfSection {
  std::string_view name;
  std::string_view bytes;  // as much as the file holds
  bool is_cut = false;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t address = 0;
  uint64_t flags = 0;
  uint32_t type = 0;
  uint32_t link = 0;

  bool is_code() const;
  bool is_data() const;
  bool is_symbol_table() const;  // static or dynamic
};

// A file's sections. A loader reads none of this, so damage is no error: it leaves fewer sections, or none.
class ElfSections {
 public:
  ElfSections() = default;
  ElfSections(std::string_view file, ElfFormat format);

  const std::vector<ElfSection>& all() const { return sections_; }
  // Whether LLVM accepts the table and its names as they are.
  bool is_well_formed() const { return is_well_formed_; }
  // Null when there is none.
  const ElfSection* named(std::string_view name) const;
  const ElfSection* linked_to(const ElfSection& section) const;
  // The bytes of an exported function or object; empty when there is none.
  std::string_view exported(std::string_view symbol) const;

 private:
  template <typename ElfType>
  void read(std::string_view file);

  ElfFormat format_;
  std::vector<ElfSection> sections_;
  bool is_well_formed_ = false;
};

}  // namespace hostfit
