#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "model/object_facts.h"

namespace hostfit {

// An ELF file of any class and byte order, as a loader sees it: through its program headers.
class ElfImage {
 public:
  // Reads the headers, notes and .comment into `facts`. Throws Error, leaving what it had read.
  ElfImage(std::string_view bytes, ObjectFacts& facts);

  uint64_t word_size() const { return is_64_bit_ ? 8 : 4; }
  uint64_t word(const ByteReader& table, uint64_t offset) const {
    return is_64_bit_ ? table.u64(offset) : table.u32(offset);
  }
  // The bytes from a virtual address to the end of its segment. Throws Error when nothing is mapped there.
  ByteReader at(uint64_t address, const char* what) const;
  bool holds(uint64_t address) const;
  std::vector<std::string_view> segments() const;
  // The segments that can hold string constants.
  std::vector<std::string_view> constant_data() const;

 private:
  struct Mapping {
    uint64_t address;
    std::string_view bytes;
    uint32_t flags;
  };

  template <typename ElfType>
  void read_headers(ObjectFacts& facts);
  void read_segment(uint32_t type, uint32_t flags, const Segment& segment, ObjectFacts& facts);
  void read_notes(const Segment& segment, ObjectFacts& facts) const;
  std::string_view contents(const Segment& segment) const;
  const Mapping* mapping_of(uint64_t address) const;

  std::string_view bytes_;
  bool is_64_bit_ = false;
  std::endian order_ = std::endian::little;
  std::vector<Mapping> mappings_;
};

}  // namespace hostfit
