#include "isa/scanning/code_map.h"

#include <elf.h>

#include "elf/arm_attributes.h"
#include "elf/sections.h"
#include "isa/image/function_table.h"
#include "isa/scanning/census.h"

namespace hostfit::isa {
namespace {

class CodeMapReader {
 public:
  CodeMapReader(const ObjectFacts& facts, std::string_view bytes)
      : facts_(facts), memory_(bytes), sections_(bytes, memory_.format()) {
    map_.family = scanned_family_of(facts.architecture_name()).value();
  }

  CodeMap read() {
    find_code();
    add_described_functions();
    add_symbols();
    add_start_up();
    map_.tests_cpu |= imports_cpu_test(facts_);
    if (map_.family == Family::kArm32) {
      add_arm_pointers();
      const ArmAttributes attributes(sections_);
      map_.declared = declared_features([&](unsigned tag) { return attributes.value_of(tag); });
    }
    return std::move(map_);
  }

 private:
  CodeAddress code_address(uint64_t pointer) const {
    if (map_.family == Family::kArm32) return arm_code_at(pointer);
    return {pointer, map_.family == Family::kPower ? InstructionSet::kPower : InstructionSet::kS390};
  }

  // The first section of a type. A linker writes one, and a hostile file may repeat it without end.
  const ElfSection* first_section(uint32_t type) const {
    const auto found = std::ranges::find(sections_.all(), type, &ElfSection::type);
    return found != sections_.all().end() ? &*found : nullptr;
  }

  uint32_t arm_word_at(uint64_t address) const {
    const ByteReader word(memory_.data_at(address), "a pointer");
    return word.holds(0, 4) ? word.u32(0) : 0;
  }

  void find_code() {
    std::vector<CodeSection> found;
    // The bytes are those that the loader maps there, whatever the section's own offset says.
    for (const ElfSection& section : sections_.all()) {
      const std::string_view code = section.is_code() ? memory_.code_at(section.address) : "";
      if (!code.empty()) found.push_back({section.address, code.substr(0, section.size)});
    }
    map_.has_code_only_sections = !found.empty();
    for (const MemoryImage::Mapping& mapping : memory_.mappings()) {
      if (mapping.is_executable && !map_.has_code_only_sections)
        found.push_back({mapping.range.start, mapping.bytes});
    }
    std::ranges::stable_sort(found, {}, &CodeSection::address);
    uint64_t room = memory_.file_size();
    for (const CodeSection& section : found) {
      const Range range = section.range();
      const bool overlaps = !map_.sections.empty() && range.start < map_.sections.back().range().end;
      if (overlaps || range.end <= range.start || range.start % 2 != 0 || range.size() > room) continue;
      room -= range.size();
      map_.sections.push_back(section);
    }
  }

  // On ARM, .eh_frame would not say which functions are Thumb, and compilers write none.
  void add_described_functions() {
    if (map_.family == Family::kArm32) return;
    const FunctionTable functions(memory_);
    for (size_t index = 0; index < functions.size(); ++index) {
      const Range function = functions[index];
      if (function.size() == 0 || (!map_.described.empty() && function.start < map_.described.back().end))
        continue;
      map_.described.push_back(function);
      map_.functions.push_back(code_address(function.start));
    }
  }

  void add_symbol(const ElfSymbol& symbol) {
    if (!symbol.is_defined() || !(symbol.is_function() || symbol.is_indirect())) return;
    map_.functions.push_back(code_address(symbol.value));
    map_.tests_cpu |= symbol.is_indirect();
  }

  SymbolTable dynamic_symbols() const { return {memory_.tables().symbols, memory_.format()}; }

  void add_symbols() {
    for (const Export& each : facts_.exports.all()) add_symbol(dynamic_symbols()[each.index]);
    const ElfSection* section = first_section(SHT_SYMTAB);
    const SymbolTable symbols(section != nullptr ? section->bytes : "", memory_.format());
    for (size_t index = 0; index < symbols.size(); ++index) add_symbol(symbols[index]);
  }

  void add_start_up() {
    const auto add = [&](uint64_t pointer) {
      if (pointer != 0) map_.start_up.push_back(code_address(pointer));
    };
    if (facts_.is_program()) add(memory_.entry_point());
    add(memory_.tables().init_function);
    // ARM keeps a relocation's addend in its place. Elsewhere the constructors are among the described.
    const Range constructors = map_.family == Family::kArm32 ? memory_.tables().init_array : Range();
    for (uint64_t at = constructors.start; at < constructors.end; at += 4) add(arm_word_at(at));
    for (const std::string& module : facts_.python_modules) {
      const std::string name = "PyInit_" + module;
      if (const Export* init =
              facts_.exports.find(name, symbol_hash(name), [](const Export&) { return true; }))
        add(dynamic_symbols()[init->index].value);
    }
  }

  void add_arm_pointers() {
    uint64_t room = memory_.file_size();
    for (const ElfSection& section : sections_.all()) {
      if (section.type != SHT_REL || (section.flags & SHF_ALLOC) == 0 || section.bytes.size() > room)
        continue;
      room -= section.bytes.size();
      const RelocationTable table(section.bytes, memory_.format(), RelocationTable::Kind::kRel);
      for (size_t index = 0; index < table.size(); ++index) {
        const ElfRelocation relocation = table[index];
        map_.tests_cpu |= relocation.type == R_ARM_IRELATIVE;
        if (relocation.type == R_ARM_RELATIVE || relocation.type == R_ARM_IRELATIVE)
          map_.pointers.push_back(arm_code_at(arm_word_at(relocation.address)));
      }
    }
  }

  const ObjectFacts& facts_;
  MemoryImage memory_;
  ElfSections sections_;
  CodeMap map_;
};

}  // namespace

CodeMap read_code_map(const ObjectFacts& facts, std::string_view bytes) {
  return CodeMapReader(facts, bytes).read();
}

}  // namespace hostfit::isa
