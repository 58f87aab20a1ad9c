// The ELF header and the program headers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "elf/records.h"
#include "model/object_facts.h"

namespace hostfit {

constexpr std::string_view kElfMagic = "\177ELF";

struct ElfHeader {
  ElfFormat format;  // in which it was read
  std::array<uint8_t, 16> ident{};
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t version = 0;
  uint32_t flags = 0;
  uint64_t entry_point = 0;
  uint64_t program_headers_at = 0;
  uint16_t program_header_count = 0;
  // Whether EI_CLASS and e_phentsize are those of `format`.
  bool has_own_class = false;
  bool has_own_program_header_size = false;
};

struct ProgramHeader {
  uint32_t type = 0;
  uint32_t flags = 0;
  Segment segment;
};

// Throws Error.
ElfHeader read_elf_header(std::string_view file);
// As a loader of that format reads it, whatever the file's own is. Nothing when the bytes are too few.
std::optional<ElfHeader> read_elf_header_as(std::string_view file, ElfFormat format);

bool holds_program_headers(std::string_view file, const ElfHeader& header);
// Throws Error when the file does not hold them.
std::vector<ProgramHeader> read_program_headers(std::string_view file, const ElfHeader& header);

struct ElfVersions {
  uint32_t file = 0;  // e_version
  uint8_t abi = 0;    // EI_ABIVERSION
};
// Throws Error.
ElfVersions read_elf_versions(const ByteReader& file, ElfFormat format);

}  // namespace hostfit
