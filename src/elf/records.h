// The records of ELF's tables, widened to one form for both classes and byte orders.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace hostfit {

struct ElfFormat {
  bool is_64_bit = true;
  std::endian order = std::endian::little;

  uint64_t word_size() const { return is_64_bit ? 8 : 4; }
  // `table` must have this byte order.
  uint64_t word(const ByteReader& table, uint64_t offset) const {
    return is_64_bit ? table.u64(offset) : table.u32(offset);
  }
};

struct ElfSymbol {
  uint32_t name = 0;  // its offset in the string table
  uint64_t value = 0;
  uint64_t size = 0;
  uint16_t section = 0;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t visibility = 0;

  bool is_defined() const;
  bool is_function() const;
  bool is_indirect() const;  // IFUNC
  bool is_local() const;
  bool is_weak() const;
  bool is_hidden() const;
  bool is_protected() const;
};

// Reads outside the table throw Error.
class SymbolTable {
 public:
  SymbolTable(ByteReader table, ElfFormat format) : table_(table), format_(format) {}
  SymbolTable(std::string_view bytes, ElfFormat format)
      : SymbolTable({bytes, "the symbol table", format.order}, format) {}

  // How many whole records the bytes hold.
  size_t size() const;
  ElfSymbol operator[](uint64_t index) const;
  // Without its size, which a lookup does not read.
  ElfSymbol for_lookup(uint64_t index) const;
  // The index of the first symbol from `start` on whose extent holds the address.
  std::optional<size_t> find_around(uint64_t address, size_t start) const;

 private:
  ByteReader table_;
  ElfFormat format_;
};

struct ElfRelocation {
  uint64_t address = 0;
  uint64_t addend = 0;  // 0 in a REL table
  uint32_t symbol = 0;
  uint32_t type = 0;
};

// Reads outside the table throw Error.
class RelocationTable {
 public:
  enum class Kind : uint8_t { kRel, kRela };

  RelocationTable(std::string_view bytes, ElfFormat format, Kind kind);

  // How many whole records the bytes hold.
  size_t size() const { return size_; }
  ElfRelocation operator[](uint64_t index) const;
  // Among the first `count`, which should be sorted by address.
  std::optional<ElfRelocation> find_sorted(uint64_t address, size_t count) const;
  // The end of the run from `index` on that has its type, and whose addresses lie within `span` from its own.
  uint64_t last_like(uint64_t index, uint64_t span) const;
  bool has_addend(uint64_t addend) const;

 private:
  // Calls `visit` with a span of LLVM's Rel or Rela.
  template <typename Visit>
  auto with_records(const Visit& visit) const;

  ByteReader table_;
  ElfFormat format_;
  Kind kind_;
  size_t size_;
};

// Offers `visit` each address that the first `size` bytes of a DT_RELR table relocate, until it returns true.
// An even entry is an address. An odd one is a bitmap of the words that follow.
// LLVM's decode_relrs expands the whole table first, which a hostile one makes 126 times as large.
template <typename Visit>
bool any_relr_address(const ByteReader& table, uint64_t size, ElfFormat format, const Visit& visit) {
  const uint64_t word = format.word_size();
  uint64_t next = 0;
  for (uint64_t at = 0; at < size; at += word) {
    const uint64_t entry = format.word(table, at);
    if (entry % 2 == 0) {
      if (visit(entry)) return true;
      next = entry + word;
      continue;
    }
    for (uint64_t bits = entry >> 1; bits != 0; bits &= bits - 1) {
      if (visit(next + word * std::countr_zero(bits))) return true;
    }
    next += word * (8 * word - 1);
  }
  return false;
}

}  // namespace hostfit
