#include "isa/image/source_lookup.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include "elf/headers.h"
#include "elf/object_reader.h"
#include "elf/sections.h"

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
        // GCC lists all that -march=native implies.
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

SourceLookup::SourceLookup(const CodeImage& image) : SourceLookup(image.bytes().view()) { image_ = &image; }

SourceLookup::SourceLookup(std::string_view file) : file_(file) {
  const ElfHeader header = read_elf_header(file);
  thumb_bit_ = header.machine == EM_ARM ? 1 : 0;
  const ElfSections sections(file, header.format);
  bool names_other_files = false;
  for (const ElfSection& section : sections.all()) {
    if (section.is_symbol_table() && symbol_tables_.size() < 2) {
      const ElfSection* strings = sections.linked_to(section);
      if (section.is_cut || strings == nullptr || strings->is_cut) return;
      symbol_tables_.emplace_back(SymbolTable(section.bytes, header.format), strings->bytes);
    }
    // libdw would open whatever path such a section names.
    names_other_files |= has_text(section.name, "debugaltlink") || has_text(section.name, "debug_sup");
  }
  has_debug_info_ = sections.named(".debug_info") != nullptr && !names_other_files;
}

SourceLookup::~SourceLookup() = default;

std::string SourceLookup::function_at(uint64_t address) const {
  for (const auto& [symbols, strings] : symbol_tables_) {
    for (auto index = symbols.find_around(address | thumb_bit_, 0); index;
         index = symbols.find_around(address | thumb_bit_, *index + 1)) {
      const ElfSymbol symbol = symbols[*index];
      const bool is_code = symbol.is_function() || symbol.is_indirect();
      if (!is_code || !symbol.is_defined() || symbol.name >= strings.size()) continue;
      return demangle(std::string(cut(strings.substr(symbol.name), std::string_view("\0", 1)).first));
    }
  }
  const auto function = image_ != nullptr ? image_->function_around(address) : std::nullopt;
  return function ? fmt::format("function at {:#x}", function->start) : fmt::format("code at {:#x}", address);
}

SourceLookup::Source SourceLookup::source_at(uint64_t address) {
  if (!has_debug_info_) return {};
  if (!debug_info_) debug_info_ = std::make_unique<DebugInfo>(file_);
  return debug_info_->source_at(address);
}

}  // namespace hostfit::isa
