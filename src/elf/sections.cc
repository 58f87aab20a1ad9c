#include "elf/sections.h"

#include <algorithm>

#include "elf/llvm_records.h"

namespace hostfit {
namespace {

constexpr size_t kMostSections = size_t{1} << 20;

std::string_view name_at(std::string_view table, uint64_t offset) {
  constexpr size_t kLongestName = 128;
  const std::string_view rest = offset < table.size() ? table.substr(offset, kLongestName) : "";
  return rest.substr(0, rest.find('\0'));
}

// Not ELFFile::getSectionContents, which gives nothing of a section that is cut short.
template <typename Shdr>
std::string_view section_bytes(std::string_view file, const Shdr& entry) {
  if (entry.sh_type == elf::SHT_NOBITS || entry.sh_offset > file.size()) return {};
  return file.substr(entry.sh_offset, entry.sh_size);
}

// For a table that LLVM refuses over a field which nothing else needs, such as e_shentsize.
template <typename Shdr, typename Ehdr>
llvm::ArrayRef<Shdr> unchecked_table(std::string_view file, const Ehdr& header) {
  if (!ByteReader(file, "the file").holds(header.e_shoff, header.e_shnum * sizeof(Shdr))) return {};
  return {reinterpret_cast<const Shdr*>(file.data() + header.e_shoff), size_t{header.e_shnum}};
}

}  // namespace

bool ElfSection::is_code() const { return (flags & elf::SHF_EXECINSTR) != 0; }

bool ElfSection::is_data() const {
  return type == elf::SHT_PROGBITS && (flags & elf::SHF_ALLOC) != 0 && !is_code();
}

bool ElfSection::is_symbol_table() const { return type == elf::SHT_SYMTAB || type == elf::SHT_DYNSYM; }

template <typename ElfType>
void ElfSections::read(std::string_view file) {
  using Shdr = ElfType::Shdr;
  // Never ELFObjectFile, which ends the process on some bad input.
  const auto reader = value_of(llvm::object::ELFFile<ElfType>::create(file));
  if (!reader) return;
  const auto& header = reader->getHeader();
  auto table = value_of(reader->sections()).value_or(llvm::ArrayRef<Shdr>());
  std::string_view names;
  if (table.empty()) {
    table = unchecked_table<Shdr>(file, header);
  } else {
    names = value_of(reader->getSectionStringTable(table)).value_or("");
  }
  is_well_formed_ = !names.empty();
  if (!is_well_formed_) {
    if (header.e_shstrndx >= table.size()) return;
    names = section_bytes(file, table[header.e_shstrndx]);
  }
  if (table.size() > kMostSections) return;

  sections_.reserve(table.size());
  for (const Shdr& entry : table) {
    const std::string_view bytes = section_bytes(file, entry);
    sections_.push_back({.name = name_at(names, entry.sh_name),
                         .bytes = bytes,
                         .is_cut = bytes.size() != entry.sh_size,
                         .offset = entry.sh_offset,
                         .size = entry.sh_size,
                         .address = entry.sh_addr,
                         .flags = entry.sh_flags,
                         .type = entry.sh_type,
                         .link = entry.sh_link});
  }
}

ElfSections::ElfSections(std::string_view file, ElfFormat format) : format_(format) {
  with_elf_type(format, [&]<typename ElfType>(ElfType) { read<ElfType>(file); });
}

const ElfSection* ElfSections::named(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &ElfSection::name);
  return found == sections_.end() ? nullptr : &*found;
}

const ElfSection* ElfSections::linked_to(const ElfSection& section) const {
  return section.link < sections_.size() ? &sections_[section.link] : nullptr;
}

std::string_view ElfSections::exported(std::string_view symbol) const {
  const auto table = std::ranges::find(sections_, uint32_t{elf::SHT_DYNSYM}, &ElfSection::type);
  const ElfSection* names = table != sections_.end() ? linked_to(*table) : nullptr;
  if (names == nullptr) return {};
  const SymbolTable symbols(table->bytes, format_);
  for (size_t index = 0, count = symbols.size(); index < count; ++index) {
    const ElfSymbol entry = symbols[index];
    if (!entry.is_defined() || entry.section >= sections_.size() ||
        name_at(names->bytes, entry.name) != symbol)
      continue;
    const ElfSection& home = sections_[entry.section];
    const uint64_t offset = entry.value - home.address;
    if (offset < home.bytes.size()) return home.bytes.substr(offset, entry.size);
  }
  return {};
}

}  // namespace hostfit
