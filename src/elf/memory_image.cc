#include "elf/memory_image.h"

#include <array>

#include "base/error.h"
#include "elf/dynamic_tables.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

AddressRange range_of(const Segment& segment) {
  return {segment.address, segment.address + segment.memory_size};
}

std::string_view bytes_from(const MemoryImage::Mapping& mapping, uint64_t address) {
  return mapping.bytes.substr(std::min<uint64_t>(address - mapping.range.start, mapping.bytes.size()));
}

MemoryImage::Tables find_tables(const MemoryImage& memory, const DynamicSection& section) {
  const auto value = [&](uint64_t tag) { return section.value(tag).value_or(0); };
  const auto table = [&](uint64_t tag, uint64_t size_tag) {
    return section.value(tag) ? memory.data_at(value(tag)).substr(0, value(size_tag)) : std::string_view();
  };
  const uint64_t init_array = value(elf::DT_INIT_ARRAY);
  return {.symbols = memory.data_at(value(elf::DT_SYMTAB)),
          .strings = memory.data_at(value(elf::DT_STRTAB)),
          .relocations = table(elf::DT_RELA, elf::DT_RELASZ),
          .plt_relocations = table(elf::DT_JMPREL, elf::DT_PLTRELSZ),
          .packed_relocations = table(elf::DT_RELR, elf::DT_RELRSZ),
          .init_function = value(elf::DT_INIT),
          .init_array = {init_array, init_array + table(elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ).size()}};
}

}  // namespace

MemoryImage::MemoryImage(std::string_view file) : file_size_(file.size()) {
  constexpr size_t kMostSegments = 256;
  const ElfImage image(file);
  format_ = image.format();
  machine_ = image.header().machine;
  entry_point_ = image.header().entry_point;
  for (const auto& [type, flags, segment] : image.program_headers()) {
    if (type != elf::PT_LOAD) continue;
    if (mappings_.size() == kMostSegments) fail("it has more than {} segments", kMostSegments);
    mappings_.push_back({.range = range_of(segment),
                         .bytes = ByteReader(file, "the file").slice(segment.offset, segment.file_size),
                         .is_writable = (flags & elf::PF_W) != 0,
                         .is_executable = (flags & elf::PF_X) != 0});
  }
  relro_ = range_of(image.find_segment(elf::PT_GNU_RELRO).value_or(Segment()));
  eh_frame_header_ = image.find_segment(elf::PT_GNU_EH_FRAME).value_or(Segment()).address;
  if (const auto dynamic = image.find_segment(elf::PT_DYNAMIC))
    tables_ = find_tables(*this, DynamicSection(image, dynamic->address));
}

std::string_view MemoryImage::data_at(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr ? bytes_from(*mapping, address) : std::string_view();
}

std::string_view MemoryImage::code_at(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr && mapping->is_executable ? bytes_from(*mapping, address) : std::string_view();
}

std::optional<uint64_t> MemoryImage::word_at(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) return std::nullopt;
  const std::string_view bytes = bytes_from(*mapping, address);
  if (bytes.size() >= format_.word_size()) return format_.word({bytes, "a word", format_.order}, 0);
  std::array<char, 8> zero_filled{};
  bytes.copy(zero_filled.data(), zero_filled.size());
  return format_.word({{zero_filled.data(), zero_filled.size()}, "a word", format_.order}, 0);
}

bool MemoryImage::is_writable(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr && mapping->is_writable && !relro_.holds(address);
}

}  // namespace hostfit
