#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "elf/memory_image.h"

namespace hostfit::isa {

// The functions that .eh_frame describes, in the order of their addresses.
//
// Like the unwinder, it starts from the sorted table in .eh_frame_hdr, which PT_GNU_EH_FRAME points to. So it
// needs no sections, and libdw reads a function's record (FDE) only when that function is asked about.
// A damaged record gives an empty function. For 64-bit files. Threads may share it.
class FunctionTable {
 public:
  // `memory` must outlive it.
  explicit FunctionTable(const MemoryImage& memory);

  size_t size() const { return entries_.size() / kEntrySize; }
  AddressRange operator[](size_t index) const;
  // It reads no record.
  uint64_t start_of(size_t index) const { return address_in_table(index * kEntrySize); }
  std::optional<AddressRange> around(uint64_t address) const;
  // Where the first function after `address` starts.
  std::optional<uint64_t> next_after(uint64_t address) const;
  // Whether the function around the address has a handler for exceptions, or its tables do not tell.
  bool may_catch_at(uint64_t address) const;
  // Where the table of those handlers lies.
  std::optional<uint64_t> catch_table_at(uint64_t address) const;

 private:
  static constexpr size_t kEntrySize = 8;
  struct FdeLayout;
  struct Fde;

  uint64_t address_in_table(uint64_t offset) const;
  size_t count_up_to(uint64_t address) const;
  std::optional<Fde> fde_of(size_t index) const;
  FdeLayout layout_from(uint64_t cie_address) const;

  const MemoryImage& memory_;
  std::string_view entries_;  // each a function's start and its FDE, as distances from the header
  // Thousands of FDEs share one CIE. A slot holds a CIE's address and, in its low byte, the layout.
  mutable std::array<uint64_t, 61> known_layouts_{};
};

}  // namespace hostfit::isa
