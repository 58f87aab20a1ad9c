#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "elf/elf_image.h"
#include "model/object_facts.h"

namespace hostfit {

// The dynamic section's values by tag, and its string table.
// It is read at its address, as by a loader. ELFFile::dynamicEntries goes by its file offset and size.
class DynamicSection {
 public:
  DynamicSection(const ElfImage& image, uint64_t address);

  const ElfImage& image() const { return image_; }
  const std::vector<std::pair<uint64_t, uint64_t>>& entries() const { return entries_; }
  // The last entry with the tag, as for the loader.
  std::optional<uint64_t> value(uint64_t tag) const;
  std::optional<ByteReader> table(uint64_t tag, const char* what) const;
  // Throws Error once the strings handed out far exceed the table, as when every name is one long string.
  std::string_view string(uint64_t offset);
  std::string_view strings() const { return strings_.slice(0, strings_.size()); }

 private:
  const ElfImage& image_;
  std::vector<std::pair<uint64_t, uint64_t>> entries_;
  ByteReader strings_{{}, "the missing string table"};
  uint64_t string_budget_ = 0;
};

// Reads the dynamic section and all that it points to. Throws Error. `file` is empty, or else the image's
// bytes, which the facts may then keep.
void read_dynamic_tables(const ElfImage& image, const Bytes& file, ObjectFacts& facts);

}  // namespace hostfit
