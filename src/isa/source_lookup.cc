#include "isa/source_lookup.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/error.h"
#include "elf/object_reader.h"

namespace hostfit::isa {

class SourceLookup::DebugInfo {
 public:
  // libelf writes to the bytes that it is given.
  explicit DebugInfo(std::string_view bytes) : copy_(bytes) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(copy_.data(), copy_.size()));
    if (elf_) dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  }

  Source source_at(uint64_t address) const {
    // Clang writes no .debug_aranges, so each unit is asked.
    Dwarf_Off next = 0;
    size_t header_size = 0;
    for (Dwarf_Off at = 0;
         dwarf_ && dwarf_nextcu(dwarf_.get(), at, &next, &header_size, nullptr, nullptr, nullptr) == 0;
         at = next) {
      Dwarf_Die unit;
      if (dwarf_offdie(dwarf_.get(), at + header_size, &unit) != nullptr && dwarf_haspc(&unit, address) == 1)
        return {line_in(unit, address), flags_of(unit)};
    }
    return {};
  }

 private:
  static std::string line_in(Dwarf_Die& unit, uint64_t address) {
    Dwarf_Line* line = dwarf_getsrc_die(&unit, address);
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    int number = 0;
    return file != nullptr && dwarf_lineno(line, &number) == 0 && number > 0
               ? fmt::format("{}:{}", file, number)
               : "";
  }

  static std::string flags_of(Dwarf_Die& unit) {
    Dwarf_Attribute attribute;
    const char* producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
    Strings flags;
    for (const std::string_view word : words(producer != nullptr ? producer : "")) {
      if (word.starts_with("-march=") || word.starts_with("-mcpu=")) {
        // GCC spells out all that -march=native implies.
        if (word != "-march=x86-64") return std::string(word);
      } else if (word.starts_with("-m") && !word.starts_with("-mno-") && !has_text(word, "=") &&
                 word != "-m64" && word != "-mlittle-endian") {
        flags.emplace_back(word);
      }
    }
    return join(flags, " ");
  }

  std::string copy_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

SourceLookup::SourceLookup(const CodeImage& image) : image_(image) {
  try {
    read_sections();
  } catch (const Error&) {
    has_debug_info_ = false;
  }
}

SourceLookup::~SourceLookup() = default;

void SourceLookup::read_sections() {
  const ByteReader file(image_.bytes().view(), "the file");
  const auto header = file.copy<Elf64_Ehdr>(0);
  const auto section = [&](size_t index) {
    return file.copy<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](size_t index) {
    return file.slice(section(index).sh_offset, section(index).sh_size);
  };
  bool names_other_files = false;
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr each = section(index);
    if ((each.sh_type == SHT_SYMTAB || each.sh_type == SHT_DYNSYM) && symbol_tables_.size() < 2)
      symbol_tables_.emplace_back(contents(index), contents(each.sh_link));
    const std::string_view name =
        ByteReader(contents(header.e_shstrndx), "the section names").string(each.sh_name);
    has_debug_info_ |= name == ".debug_info";
    // libdw would open whatever path such a section names.
    names_other_files |= has_text(name, "debugaltlink") || has_text(name, "debug_sup");
  }
  has_debug_info_ &= !names_other_files;
}

std::string SourceLookup::function_at(uint64_t address) const {
  for (const auto& [symbols, strings] : symbol_tables_) {
    const ByteReader table(symbols, "the symbol table");
    for (uint64_t at = 0; table.holds(at, sizeof(Elf64_Sym)); at += sizeof(Elf64_Sym)) {
      const auto symbol = table.copy<Elf64_Sym>(at);
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      if (address - symbol.st_value >= symbol.st_size || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
          symbol.st_shndx == SHN_UNDEF || symbol.st_name >= strings.size()) {
        continue;
      }
      return demangle(std::string(cut(strings.substr(symbol.st_name), std::string_view("\0", 1)).first));
    }
  }
  const auto function = image_.function_around(address);
  return function ? fmt::format("function at {:#x}", function->start) : fmt::format("code at {:#x}", address);
}

SourceLookup::Source SourceLookup::source_at(uint64_t address) {
  if (!has_debug_info_) return {};
  if (!debug_info_) debug_info_ = std::make_unique<DebugInfo>(image_.bytes().view());
  return debug_info_->source_at(address);
}

}  // namespace hostfit::isa
