#include "elf/records.h"

#include <algorithm>

#include "base/search.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

template <typename Sym>
ElfSymbol widen_symbol(const Sym& symbol) {
  return {.name = symbol.st_name,
          .value = symbol.st_value,
          .size = symbol.st_size,
          .section = symbol.st_shndx,
          .type = symbol.getType(),
          .binding = symbol.getBinding(),
          .visibility = symbol.getVisibility()};
}

template <typename Rel>
ElfRelocation widen_relocation(const Rel& record) {
  constexpr bool kIsMips64 = false;
  ElfRelocation wide{
      .address = record.r_offset, .symbol = record.getSymbol(kIsMips64), .type = record.getType(kIsMips64)};
  if constexpr (requires { record.r_addend; }) wide.addend = static_cast<int64_t>(record.r_addend);
  return wide;
}

}  // namespace

bool ElfSymbol::is_defined() const { return section != elf::SHN_UNDEF; }
bool ElfSymbol::is_function() const { return type == elf::STT_FUNC; }
bool ElfSymbol::is_indirect() const { return type == elf::STT_GNU_IFUNC; }
bool ElfSymbol::is_local() const { return binding == elf::STB_LOCAL; }
bool ElfSymbol::is_weak() const { return binding == elf::STB_WEAK; }
bool ElfSymbol::is_hidden() const { return visibility == elf::STV_HIDDEN || visibility == elf::STV_INTERNAL; }
bool ElfSymbol::is_protected() const { return visibility == elf::STV_PROTECTED; }

size_t SymbolTable::size() const {
  return with_elf_type(
      format_, [&]<typename ElfType>(ElfType) { return table_.size() / sizeof(typename ElfType::Sym); });
}

[[gnu::flatten]] ElfSymbol SymbolTable::operator[](uint64_t index) const {
  return with_elf_type(format_, [&]<typename ElfType>(ElfType) {
    return widen_symbol(record_at<typename ElfType::Sym>(table_, index));
  });
}

[[gnu::flatten]] ElfSymbol SymbolTable::for_lookup(uint64_t index) const {
  return with_elf_type(format_, [&]<typename ElfType>(ElfType) {
    using Sym = ElfType::Sym;
    return widen_symbol(read_fields<Sym>(table_, index * sizeof(Sym), &Sym::st_name, &Sym::st_value,
                                         &Sym::st_shndx, &Sym::st_info, &Sym::st_other));
  });
}

std::optional<size_t> SymbolTable::find_around(uint64_t address, size_t start) const {
  return with_elf_type(format_, [&]<typename ElfType>(ElfType) -> std::optional<size_t> {
    const auto symbols = records_in<typename ElfType::Sym>(table_);
    for (size_t index = start; index < symbols.size(); ++index) {
      if (address - symbols[index].st_value < symbols[index].st_size) return index;
    }
    return std::nullopt;
  });
}

template <typename Visit>
auto RelocationTable::with_records(const Visit& visit) const {
  return with_elf_type(format_, [&]<typename ElfType>(ElfType) {
    return kind_ == Kind::kRel ? visit(records_in<typename ElfType::Rel>(table_))
                               : visit(records_in<typename ElfType::Rela>(table_));
  });
}

RelocationTable::RelocationTable(std::string_view bytes, ElfFormat format, Kind kind)
    : table_(bytes, "the relocations"),
      format_(format),
      kind_(kind),
      size_(with_records([](auto records) { return records.size(); })) {}

[[gnu::flatten]] ElfRelocation RelocationTable::operator[](uint64_t index) const {
  return with_records(
      [&]<typename Rel>(std::span<const Rel>) { return widen_relocation(record_at<Rel>(table_, index)); });
}

std::optional<ElfRelocation> RelocationTable::find_sorted(uint64_t address, size_t count) const {
  count = std::min(count, size_);
  return with_records([&](auto records) -> std::optional<ElfRelocation> {
    const size_t index = count_before(count, [&](size_t each) { return records[each].r_offset < address; });
    if (index == count || records[index].r_offset != address) return std::nullopt;
    return widen_relocation(records[index]);
  });
}

uint64_t RelocationTable::last_like(uint64_t index, uint64_t span) const {
  return with_records([&](auto records) {
    const ElfRelocation first = widen_relocation(records[index]);
    const auto is_like = [&](const ElfRelocation& other) {
      return other.type == first.type && other.address - first.address < span;
    };
    uint64_t last = index;
    while (last + 1 < records.size() && is_like(widen_relocation(records[last + 1]))) ++last;
    return last;
  });
}

bool RelocationTable::has_addend(uint64_t addend) const {
  if (kind_ == Kind::kRel) return false;
  return with_elf_type(format_, [&]<typename ElfType>(ElfType) {
    return std::ranges::any_of(records_in<typename ElfType::Rela>(table_), [&](const auto& record) {
      return record.r_addend == static_cast<int64_t>(addend);
    });
  });
}

}  // namespace hostfit
