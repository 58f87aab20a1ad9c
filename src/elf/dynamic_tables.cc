#include "elf/dynamic_tables.h"

#include <ranges>

#include "base/error.h"
#include "base/limits.h"
#include "elf/llvm_records.h"
#include "elf/symbol_tables.h"
#include "elf/table_damage.h"
#include "elf/version_tables.h"

namespace hostfit {
namespace {

bool relr_moves_constructor(const DynamicSection& section) {
  const uint64_t array = section.value(elf::DT_INIT_ARRAY).value_or(0);
  const uint64_t array_size = section.value(elf::DT_INIT_ARRAYSZ).value_or(0);
  const uint64_t size = section.value(elf::DT_RELRSZ).value_or(0);
  const auto table = size == 0 ? std::nullopt : section.table(elf::DT_RELR, "the packed relocations");
  const auto in_array = [&](uint64_t address) { return address - array < array_size; };
  return table && any_relr_address(*table, size, section.image().format(), in_array);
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
  facts.no_delete = (flags_1 & elf::DF_1_NODELETE) != 0;
  facts.no_default_folders = (flags_1 & elf::DF_1_NODEFLIB) != 0;
  facts.has_relr = section.value(elf::DT_RELR).has_value();
  facts.relr_moves_constructor = relr_moves_constructor(section);
  facts.lacks_hash_table = !section.value(elf::DT_GNU_HASH) && !section.value(elf::DT_HASH);
  facts.has_symbol_versions = section.value(elf::DT_VERSYM).has_value();
}

}  // namespace

DynamicSection::DynamicSection(const ElfImage& image, uint64_t address) : image_(image) {
  const ByteReader section = image.at(address, "the dynamic section");
  with_elf_type(image.format(), [&]<typename ElfType>(ElfType) {
    using Dyn = ElfType::Dyn;
    for (uint64_t at = 0;; at += sizeof(Dyn)) {
      const auto tag = static_cast<ElfType::uint>(read_fields<Dyn>(section, at, &Dyn::d_tag).getTag());
      if (tag == elf::DT_NULL) break;
      if (entries_.size() == limits::kDynamicEntries) fail("it has over {} dynamic entries", entries_.size());
      entries_.emplace_back(tag, read_fields<Dyn>(section, at, &Dyn::d_un).getVal());
    }
  });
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

void read_dynamic_tables(const ElfImage& image, const Bytes& file, ObjectFacts& facts) {
  DynamicSection section(image, facts.dynamic->address);
  read_names_and_flags(section, facts);
  read_versions(section, facts);
  read_symbols(section, file, facts);
  find_table_damage(section, facts);
}

}  // namespace hostfit
