#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "elf/memory_image.h"
#include "elf/records.h"

namespace hostfit {

struct DynamicRelocation {
  enum class Kind : uint8_t {
    kRelative,
    kAddress,    // of a symbol, in the file's data
    kTableSlot,  // the same, in the GOT, where only the loader writes
    kIndirect,   // the addend is an IFUNC resolver
    kOther,
  };
  Kind kind;
  uint32_t symbol = 0;
  uint64_t addend = 0;
  bool is_for_plt = false;  // a slot that is only jumped through
};

// The relocations of an x86-64 or AArch64 file, by the address that they change. `memory` must outlive it.
class RelocationIndex {
 public:
  explicit RelocationIndex(const MemoryImage& memory);

  std::optional<DynamicRelocation> at(uint64_t address) const;
  // Whether a relative relocation puts the address into the file's data.
  bool points_to(uint64_t address) const;
  // Offers each address that a relative relocation changes, and what it puts there.
  void for_each_relative(const std::function<void(uint64_t address, uint64_t target)>& visit) const;
  // All but the relative ones, in the order of the tables.
  std::vector<DynamicRelocation> symbolic() const;

 private:
  DynamicRelocation classify(const ElfRelocation& record) const;
  // Where in `places_` the address is, or would be.
  size_t place_of(uint64_t address) const;
  size_t count_sorted() const;

  const MemoryImage& memory_;
  RelocationTable table_;
  // Linkers put the relative relocations first and in order, so that many are searched where they lie.
  size_t sorted_count_ = 0;
  std::vector<ElfRelocation> others_;
  std::vector<uint32_t> places_;  // a hash table of the others by address: each an index plus one
  std::vector<uint64_t> packed_addresses_;
};

}  // namespace hostfit
