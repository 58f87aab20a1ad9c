#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "elf/records.h"

namespace hostfit {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  bool holds(uint64_t address) const { return address >= start && address < end; }
  uint64_t size() const { return end - start; }
};

// An ELF file as its own code sees it once it is mapped, and before it is relocated.
// Unlike in ElfImage, a segment includes its zero-filled end, and an unmapped address is no error.
class MemoryImage {
 public:
  struct Mapping {
    AddressRange range;
    std::string_view bytes;  // the part that comes from the file
    bool is_writable = false;
    bool is_executable = false;
  };

  // What the dynamic section points to. A table with no stated size runs to the end of its segment.
  struct Tables {
    std::string_view symbols;
    std::string_view strings;
    std::string_view relocations;  // DT_RELA
    std::string_view plt_relocations;
    std::string_view packed_relocations;  // DT_RELR
    uint64_t init_function = 0;
    AddressRange init_array;
  };

  // Throws Error when the file lacks part of a segment, or its dynamic section is damaged.
  explicit MemoryImage(std::string_view file);

  ElfFormat format() const { return format_; }
  uint16_t machine() const { return machine_; }
  uint64_t file_size() const { return file_size_; }
  uint64_t entry_point() const { return entry_point_; }
  // The address of .eh_frame_hdr, or 0.
  uint64_t eh_frame_header() const { return eh_frame_header_; }
  const Tables& tables() const { return tables_; }
  const std::vector<Mapping>& mappings() const { return mappings_; }

  // Null where no segment is. A later mapping replaces an earlier one.
  const Mapping* mapping_at(uint64_t address) const {
    for (size_t index = mappings_.size(); index-- > 0;) {
      if (mappings_[index].range.holds(address)) return &mappings_[index];
    }
    return nullptr;
  }
  // From an address to the end of what the file holds of its segment.
  std::string_view data_at(uint64_t address) const;
  // The same, but empty outside executable segments.
  std::string_view code_at(uint64_t address) const;
  // Nothing where no segment is.
  std::optional<uint64_t> word_at(uint64_t address) const;
  // Whether the program can still write there once it is relocated.
  bool is_writable(uint64_t address) const;

 private:
  ElfFormat format_;
  uint16_t machine_ = 0;
  uint64_t file_size_ = 0;
  uint64_t entry_point_ = 0;
  uint64_t eh_frame_header_ = 0;
  std::vector<Mapping> mappings_;
  AddressRange relro_;
  Tables tables_;
};

}  // namespace hostfit
