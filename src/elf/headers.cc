#include "elf/headers.h"

#include <algorithm>

#include "base/error.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// Whether e_ehsize and e_phentsize are right for that class and byte order.
bool has_header_sizes(const ByteReader& file, ElfFormat format) {
  return with_elf_type(format, [&]<typename ElfType>(ElfType) {
    using Ehdr = ElfType::Ehdr;
    if (file.size() < offsetof(Ehdr, e_phnum)) return false;
    const auto header = read_fields<Ehdr>(file, 0, &Ehdr::e_ehsize, &Ehdr::e_phentsize);
    return header.e_ehsize == sizeof(Ehdr) && header.e_phentsize == sizeof(typename ElfType::Phdr);
  });
}

ElfFormat format_of(const ByteReader& file) {
  const uint8_t file_class = file.u8(elf::EI_CLASS);
  const uint8_t encoding = file.u8(elf::EI_DATA);
  if (file_class != elf::ELFCLASS32 && file_class != elf::ELFCLASS64) fail("its ELF class is {}", file_class);
  if (encoding != elf::ELFDATA2LSB && encoding != elf::ELFDATA2MSB) fail("its byte order is {}", encoding);
  const bool big = encoding == elf::ELFDATA2MSB;
  const ElfFormat stated{file_class == elf::ELFCLASS64, big ? std::endian::big : std::endian::little};
  // musl never looks at those two bytes. Where the header's own sizes contradict them, the sizes are right.
  for (const ElfFormat format : {stated, ElfFormat{!stated.is_64_bit, stated.order},
                                 ElfFormat{stated.is_64_bit, big ? std::endian::little : std::endian::big}}) {
    if (has_header_sizes(file, format)) return format;
  }
  return stated;
}

ElfHeader header_in(const ByteReader& file, ElfFormat format) {
  return with_elf_type(format, [&]<typename ElfType>(ElfType) {
    const auto header = file.copy<typename ElfType::Ehdr>(0);
    return ElfHeader{
        .format = format,
        .ident = std::to_array(header.e_ident),
        .type = header.e_type,
        .machine = header.e_machine,
        .version = header.e_version,
        .flags = header.e_flags,
        .entry_point = header.e_entry,
        .program_headers_at = header.e_phoff,
        .program_header_count = header.e_phnum,
        .has_own_class = header.getFileClass() == (format.is_64_bit ? elf::ELFCLASS64 : elf::ELFCLASS32),
        .has_own_program_header_size = header.e_phentsize == sizeof(typename ElfType::Phdr)};
  });
}

}  // namespace

ElfHeader read_elf_header(std::string_view file) {
  const ByteReader reader(file, "the file");
  return header_in(reader, format_of(reader));
}

std::optional<ElfHeader> read_elf_header_as(std::string_view file, ElfFormat format) {
  if (file.size() < (format.is_64_bit ? sizeof(elf::Elf64_Ehdr) : sizeof(elf::Elf32_Ehdr)))
    return std::nullopt;
  return header_in({file, "the file"}, format);
}

bool holds_program_headers(std::string_view file, const ElfHeader& header) {
  const uint64_t size = header.format.is_64_bit ? sizeof(elf::Elf64_Phdr) : sizeof(elf::Elf32_Phdr);
  return ByteReader(file, "the file").holds(header.program_headers_at, header.program_header_count * size);
}

// Not ELFFile::program_headers, which refuses a wrong e_phentsize. That is for the loader to report, in its
// own words and order, and the file's other facts are still wanted.
std::vector<ProgramHeader> read_program_headers(std::string_view file, const ElfHeader& header) {
  if (!holds_program_headers(file, header)) fail("it ends inside its program headers");
  const ByteReader table(file.substr(header.program_headers_at), "the program headers");
  std::vector<ProgramHeader> all(header.program_header_count);
  for (size_t index = 0; index < all.size(); ++index) {
    all[index] = with_elf_type(header.format, [&]<typename ElfType>(ElfType) {
      const auto& entry = record_at<typename ElfType::Phdr>(table, index);
      return ProgramHeader{entry.p_type,
                           entry.p_flags,
                           {entry.p_offset, entry.p_vaddr, entry.p_filesz, entry.p_memsz, entry.p_align}};
    });
  }
  return all;
}

ElfVersions read_elf_versions(const ByteReader& file, ElfFormat format) {
  return with_elf_type(format, [&]<typename ElfType>(ElfType) {
    using Ehdr = ElfType::Ehdr;
    const auto header = read_fields<Ehdr>(file, 0, &Ehdr::e_version, &Ehdr::e_ident);
    return ElfVersions{header.e_version, header.e_ident[elf::EI_ABIVERSION]};
  });
}

}  // namespace hostfit
