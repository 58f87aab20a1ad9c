#include "gpu_facts/cuda/elf_sections.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.h"

namespace hostfit {
namespace {

std::string_view name_at(std::string_view table, uint64_t offset) {
  constexpr size_t kLongestName = 128;
  const std::string_view rest = offset < table.size() ? table.substr(offset, kLongestName) : "";
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

bool ElfSection::is_code() const { return (flags & SHF_EXECINSTR) != 0; }

bool ElfSection::is_data() const { return type == SHT_PROGBITS && (flags & SHF_ALLOC) != 0 && !is_code(); }

ElfSections::ElfSections(std::string_view file) {
  const ByteReader reader(file, "the file");
  if (!file.starts_with(ELFMAG "\2\1") || !reader.holds(0, sizeof(Elf64_Ehdr))) return;
  const auto header = reader.copy<Elf64_Ehdr>(0);
  if (header.e_shstrndx >= header.e_shnum ||
      !reader.holds(header.e_shoff, uint64_t{header.e_shnum} * sizeof(Elf64_Shdr)))
    return;
  const auto entry_at = [&](size_t index) {
    return reader.copy<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](const Elf64_Shdr& entry) -> std::string_view {
    if (entry.sh_type == SHT_NOBITS || entry.sh_offset > file.size()) return {};
    return file.substr(entry.sh_offset, entry.sh_size);
  };
  const std::string_view names = contents(entry_at(header.e_shstrndx));
  uint64_t total = 0;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr entry = entry_at(index);
    const std::string_view bytes = contents(entry);
    sections_.push_back({name_at(names, entry.sh_name), bytes, bytes.size() != entry.sh_size, entry.sh_addr,
                         entry.sh_flags, entry.sh_type, entry.sh_link});
    total += bytes.size();
  }
  // Sections that lie over one another would have the same bytes scanned again and again.
  if (total > 2 * file.size()) sections_.clear();
}

const ElfSection* ElfSections::named(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

std::string_view ElfSections::exported(std::string_view symbol) const {
  const auto table = std::ranges::find(sections_, uint32_t{SHT_DYNSYM}, &ElfSection::type);
  if (table == sections_.end() || table->link >= sections_.size()) return {};
  const ByteReader symbols(table->bytes, "the symbol table");
  for (uint64_t at = 0; symbols.holds(at, sizeof(Elf64_Sym)); at += sizeof(Elf64_Sym)) {
    const auto entry = symbols.copy<Elf64_Sym>(at);
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= sections_.size() ||
        name_at(sections_[table->link].bytes, entry.st_name) != symbol)
      continue;
    const ElfSection& home = sections_[entry.st_shndx];
    const uint64_t offset = entry.st_value - home.address;
    if (offset < home.bytes.size()) return home.bytes.substr(offset, entry.st_size);
  }
  return {};
}

size_t find_bytes(std::string_view bytes, std::string_view part, size_t start) {
  if (start >= bytes.size()) return std::string_view::npos;
  // Tests sixteen places at once for the first and last byte. memmem takes a byte at a time for short parts.
  using Block = char __attribute__((vector_size(16)));
  const auto block_at = [&](size_t at) {
    Block block;
    std::memcpy(&block, bytes.data() + at, sizeof block);
    return block;
  };
  for (; start + part.size() + sizeof(Block) <= bytes.size(); start += sizeof(Block)) {
    const auto hits = std::bit_cast<std::array<uint64_t, 2>>(
        (block_at(start) == part.front()) & (block_at(start + part.size() - 1) == part.back()));
    if ((hits[0] | hits[1]) == 0) continue;
    const size_t found = bytes.substr(start, sizeof(Block) + part.size() - 1).find(part);
    if (found != std::string_view::npos) return start + found;
  }
  return bytes.find(part, start);
}

}  // namespace hostfit
