#include "elf/elf_image.h"

#include <ranges>

#include "base/error.h"
#include "elf/llvm_records.h"

namespace hostfit {

ElfImage::ElfImage(std::string_view bytes)
    : bytes_(bytes), header_(read_elf_header(bytes)), program_headers_(read_program_headers(bytes, header_)) {
  for (const auto& [type, flags, segment] : program_headers_) {
    if (type == elf::PT_LOAD) mappings_.push_back({segment.address, contents(segment), flags});
  }
}

std::optional<Segment> ElfImage::find_segment(uint32_t type) const {
  for (const ProgramHeader& each : std::views::reverse(program_headers_)) {
    if (each.type == type) return each.segment;
  }
  return std::nullopt;
}

std::string_view ElfImage::contents(const Segment& segment) const {
  return segment.offset > bytes_.size() ? std::string_view()
                                        : bytes_.substr(segment.offset, segment.file_size);
}

// Not ELFFile::toMappedAddr, which sorts the segments.
const ElfImage::Mapping* ElfImage::mapping_of(uint64_t address) const {
  // A later mapping replaces an earlier one.
  for (const Mapping& mapping : std::views::reverse(mappings_)) {
    if (address >= mapping.address && address - mapping.address < mapping.bytes.size()) return &mapping;
  }
  return nullptr;
}

bool ElfImage::holds(uint64_t address) const { return mapping_of(address) != nullptr; }

ByteReader ElfImage::at(uint64_t address, const char* what) const {
  const Mapping* mapping = mapping_of(address);
  if (mapping == nullptr) fail("{} at address {:#x} is not in the file", what, address);
  // patchelf leaves tables that run on into the next segment, where both the file and memory continue.
  const size_t start = mapping->bytes.data() - bytes_.data();
  size_t end = start + mapping->bytes.size();
  for (const Mapping& next : std::span(mapping + 1, mappings_.data() + mappings_.size())) {
    const uint64_t offset = next.bytes.empty() ? 0 : next.bytes.data() - bytes_.data();
    if (offset > round_up(end, 4096) || next.address - offset != mapping->address - start) break;
    end = std::max<size_t>(end, offset + next.bytes.size());
  }
  return {bytes_.substr(start, end - start).substr(address - mapping->address), what, format().order};
}

std::vector<std::string_view> ElfImage::segments() const {
  std::vector<std::string_view> all;
  all.reserve(mappings_.size());
  for (const Mapping& mapping : mappings_) all.push_back(mapping.bytes);
  return all;
}

std::vector<std::string_view> ElfImage::constant_data() const {
  // With separate code, constants follow the executable segment; without it, they share that segment.
  std::vector<std::string_view> segments;
  for (size_t index = 0; index < mappings_.size(); ++index) {
    const bool only_code = (mappings_[index].flags & elf::PF_X) != 0 && index > 0 &&
                           index + 1 < mappings_.size() && mappings_[index + 1].flags == elf::PF_R;
    if (!only_code && !mappings_[index].bytes.empty() && (mappings_[index].flags & elf::PF_W) == 0)
      segments.push_back(mappings_[index].bytes);
  }
  return segments;
}

}  // namespace hostfit
