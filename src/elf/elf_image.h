#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "elf/headers.h"

namespace hostfit {

// An ELF file of any class and byte order, as a loader sees it: through its program headers.
class ElfImage {
 public:
  // Throws Error when the headers cannot be read.
  explicit ElfImage(std::string_view bytes);

  std::string_view bytes() const { return bytes_; }
  const ElfHeader& header() const { return header_; }
  ElfFormat format() const { return header_.format; }
  const std::vector<ProgramHeader>& program_headers() const { return program_headers_; }
  // The last of that type, which is the one that a loader keeps.
  std::optional<Segment> find_segment(uint32_t type) const;
  // As much of the segment as the file holds.
  std::string_view contents(const Segment& segment) const;

  // The bytes from a virtual address to the end of its segment. Throws Error when nothing is mapped there.
  ByteReader at(uint64_t address, const char* what) const;
  bool holds(uint64_t address) const;
  // The contents of the loaded segments.
  std::vector<std::string_view> segments() const;
  // Those that can hold string constants.
  std::vector<std::string_view> constant_data() const;

 private:
  struct Mapping {
    uint64_t address;
    std::string_view bytes;
    uint32_t flags;
  };

  const Mapping* mapping_of(uint64_t address) const;

  std::string_view bytes_;
  ElfHeader header_;
  std::vector<ProgramHeader> program_headers_;
  std::vector<Mapping> mappings_;
};

}  // namespace hostfit
