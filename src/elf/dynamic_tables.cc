#include "elf/dynamic_tables.h"

#include <llvm/BinaryFormat/ELF.h>

#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "elf/symbol_tables.h"

namespace hostfit {
namespace {

namespace elf = llvm::ELF;

// An even entry of DT_RELR is an address to relocate. An odd one is a bitmap of the words that follow.
bool relr_moves_constructor(const DynamicSection& section) {
  const uint64_t array = section.value(elf::DT_INIT_ARRAY).value_or(0);
  const uint64_t array_size = section.value(elf::DT_INIT_ARRAYSZ).value_or(0);
  const uint64_t size = section.value(elf::DT_RELRSZ).value_or(0);
  const auto table = size == 0 ? std::nullopt : section.table(elf::DT_RELR, "the packed relocations");
  if (!table) return false;
  const uint64_t word = section.image().word_size();
  uint64_t address = 0;
  for (uint64_t at = 0; at < size; at += word) {
    const uint64_t entry = section.image().word(*table, at);
    const bool is_bitmap = (entry & 1) != 0;
    if (!is_bitmap) address = entry;
    const uint64_t bits = is_bitmap ? entry >> 1 : 1;
    for (uint64_t bit = 0; bit < (is_bitmap ? 8 * word - 1 : 1); ++bit, address += word) {
      if (((bits >> bit) & 1) != 0 && address - array < array_size) return true;
    }
  }
  return false;
}

void read_names_and_flags(DynamicSection& section, ObjectFacts& facts) {
  const auto depend = [&](uint64_t name, Dependency::Kind kind) {
    facts.dependencies.push_back({std::string(section.string(name)), kind});
  };
  for (const auto& [tag, value] : section.entries()) {
    switch (tag) {
      case elf::DT_NEEDED: depend(value, Dependency::Kind::kNeeded); break;
      case elf::DT_FILTER: depend(value, Dependency::Kind::kFilter); break;
      case elf::DT_AUXILIARY: depend(value, Dependency::Kind::kAuxiliary); break;
      case elf::DT_SONAME: facts.soname = section.string(value); break;
      case elf::DT_RPATH: facts.rpath = section.string(value); break;
      case elf::DT_RUNPATH: facts.runpath = section.string(value); break;
      default: break;
    }
  }
  const uint64_t flags = section.value(elf::DT_FLAGS).value_or(0);
  const uint64_t flags_1 = section.value(elf::DT_FLAGS_1).value_or(0);
  facts.bind_now = section.value(elf::DT_BIND_NOW) || (flags & elf::DF_BIND_NOW) || (flags_1 & elf::DF_1_NOW);
  facts.symbolic = section.value(elf::DT_SYMBOLIC) || (flags & elf::DF_SYMBOLIC);
  facts.is_pie = (flags_1 & elf::DF_1_PIE) != 0;
  facts.no_open = (flags_1 & elf::DF_1_NOOPEN) != 0;
  facts.no_default_folders = (flags_1 & elf::DF_1_NODEFLIB) != 0;
  facts.has_relr = section.value(elf::DT_RELR).has_value();
  facts.relr_moves_constructor = relr_moves_constructor(section);
  facts.lacks_hash_table = !section.value(elf::DT_GNU_HASH) && !section.value(elf::DT_HASH);
  facts.has_symbol_versions = section.value(elf::DT_VERSYM).has_value();
}

// Follows a chain of records, each of which holds the distance to the next at `next_field`.
template <typename Visit>
void walk_chain(const ByteReader& table, uint64_t at, uint64_t next_field, const Visit& visit) {
  for (uint32_t distance = 1; distance != 0; at += distance) {
    visit(at);
    distance = table.u32(at + next_field);
  }
}

void add_version(std::vector<SymbolVersion>& versions, SymbolVersion version) {
  if (versions.size() == limits::kVersionRecords) fail("it has over {} version records", versions.size());
  versions.push_back(std::move(version));
}

void read_versions(DynamicSection& section, ObjectFacts& facts) {
  if (const auto needs = section.table(elf::DT_VERNEED, "the version needs")) {
    if (needs->u16(0) != elf::VER_NEED_CURRENT) fail("its version needs have format {}", needs->u16(0));
    walk_chain(*needs, 0, 12, [&](uint64_t file) {
      walk_chain(*needs, file + needs->u32(file + 8), 12, [&](uint64_t at) {
        add_version(facts.version_needs,
                    {.name = std::string(section.string(needs->u32(at + 8))),
                     .file = std::string(section.string(needs->u32(file + 4))),
                     .hash = needs->u32(at),
                     .index = static_cast<uint16_t>(needs->u16(at + 6) & elf::VERSYM_VERSION),
                     .weak = (needs->u16(at + 4) & elf::VER_FLG_WEAK) != 0,
                     .hidden = (needs->u16(at + 6) & elf::VERSYM_HIDDEN) != 0});
      });
    });
  }
  if (const auto definitions = section.table(elf::DT_VERDEF, "the version definitions")) {
    walk_chain(*definitions, 0, 16, [&](uint64_t at) {
      add_version(facts.version_definitions,
                  {.name = std::string(section.string(definitions->u32(at + definitions->u32(at + 12)))),
                   .hash = definitions->u32(at + 8),
                   .index = static_cast<uint16_t>(definitions->u16(at + 4) & elf::VERSYM_VERSION),
                   .base = (definitions->u16(at + 2) & elf::VER_FLG_BASE) != 0});
    });
  }
}

}  // namespace

DynamicSection::DynamicSection(const ElfImage& image, uint64_t address) : image_(image) {
  const ByteReader section = image.at(address, "the dynamic section");
  const uint64_t word = image.word_size();
  for (uint64_t at = 0; image.word(section, at) != elf::DT_NULL; at += 2 * word) {
    if (entries_.size() == limits::kDynamicEntries) fail("it has over {} dynamic entries", entries_.size());
    entries_.emplace_back(image.word(section, at), image.word(section, at + word));
  }
  if (const auto strings = table(elf::DT_STRTAB, "the string table")) strings_ = *strings;
  string_budget_ =
      limits::kStringReuse * std::min<uint64_t>(strings_.size(), value(elf::DT_STRSZ).value_or(0)) +
      limits::kStringAllowance;
}

std::optional<uint64_t> DynamicSection::value(uint64_t tag) const {
  for (const auto& entry : std::views::reverse(entries_)) {
    if (entry.first == tag) return entry.second;
  }
  return std::nullopt;
}

std::optional<ByteReader> DynamicSection::table(uint64_t tag, const char* what) const {
  const auto address = value(tag);
  return address ? std::optional(image_.at(*address, what)) : std::nullopt;
}

std::string_view DynamicSection::string(uint64_t offset) {
  const std::string_view text = strings_.string(offset);
  if (text.size() > string_budget_) fail("its names add up to far more than its string table");
  string_budget_ -= text.size();
  return text;
}

void read_dynamic_tables(const ElfImage& image, ObjectFacts& facts) {
  DynamicSection section(image, facts.dynamic->address);
  read_names_and_flags(section, facts);
  read_versions(section, facts);
  read_symbols(section, facts);
}

}  // namespace hostfit
