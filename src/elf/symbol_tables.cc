#include "elf/symbol_tables.h"

#include <llvm/BinaryFormat/ELF.h>

#include <unordered_set>

#include "base/error.h"

namespace hostfit {
namespace {

namespace elf = llvm::ELF;

struct RawSymbol {
  uint32_t name = 0;
  uint64_t value = 0;
  uint16_t section = 0;
  uint16_t version = 1;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t visibility = 0;

  bool hidden() const { return visibility == elf::STV_HIDDEN || visibility == elf::STV_INTERNAL; }
};

std::optional<Export::Kind> export_kind(const RawSymbol& symbol) {
  const bool global = symbol.binding == elf::STB_GLOBAL || symbol.binding == elf::STB_WEAK ||
                      symbol.binding == elf::STB_GNU_UNIQUE;
  if (!global) return std::nullopt;
  const bool defined = symbol.section != elf::SHN_UNDEF;
  if (symbol.hidden()) return defined ? std::optional(Export::Kind::kHidden) : std::nullopt;
  if (symbol.type == elf::STT_TLS) return defined ? std::optional(Export::Kind::kTls) : std::nullopt;
  if (symbol.value == 0 && symbol.section != elf::SHN_ABS) return std::nullopt;
  switch (symbol.type) {
    case elf::STT_GNU_IFUNC: return Export::Kind::kIndirect;
    case elf::STT_NOTYPE:
    case elf::STT_OBJECT:
    case elf::STT_FUNC:
    case elf::STT_COMMON:
      if (symbol.value == 0) return Export::Kind::kAbsoluteZero;
      return defined ? Export::Kind::kOrdinary : Export::Kind::kPltStub;
    default: return std::nullopt;
  }
}

uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const char c : name) {
    hash = (hash << 4) + static_cast<unsigned char>(c);
    hash ^= (hash >> 24) & 0xf0;
  }
  return hash & 0x0fffffff;
}

class SymbolReader {
 public:
  SymbolReader(DynamicSection& section, ObjectFacts& facts)
      : section_(section),
        facts_(facts),
        word_(section.image().word_size()),
        symbols_(section.table(elf::DT_SYMTAB, "the symbol table")
                     .value_or(ByteReader({}, "the missing symbol table"))),
        versions_(section.table(elf::DT_VERSYM, "the symbol versions")) {}

  void read_exports() {
    if (const auto gnu = section_.table(elf::DT_GNU_HASH, "the GNU hash table")) {
      walk_gnu_hash(*gnu);
    } else if (const auto sysv = section_.table(elf::DT_HASH, "the hash table")) {
      walk_sysv_hash(*sysv);
    }
    facts_.exports.index();
  }

  void read_references() {
    const uint64_t plt_start = section_.value(elf::DT_JMPREL).value_or(0);
    const uint64_t plt_size = plt_start == 0 ? 0 : section_.value(elf::DT_PLTRELSZ).value_or(0);
    const auto read_table = [&](uint64_t tag, uint64_t size_tag, uint64_t count_tag, uint64_t entry_size) {
      const uint64_t start = section_.value(tag).value_or(0);
      uint64_t size = start == 0 ? 0 : section_.value(size_tag).value_or(0);
      // Some linkers count the PLT's relocations into this table.
      if (start + size == plt_start + plt_size && size >= plt_size) size -= plt_size;
      // The counted entries come first, and the loader takes them as RELATIVE without a look.
      read_relocations(start, size, entry_size, section_.value(count_tag).value_or(0), false);
    };
    read_table(elf::DT_REL, elf::DT_RELSZ, elf::DT_RELCOUNT, 2 * word_);
    read_table(elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELACOUNT, 3 * word_);
    read_relocations(plt_start, plt_size, (section_.value(elf::DT_PLTREL) == elf::DT_REL ? 2 : 3) * word_, 0,
                     true);
  }

 private:
  RawSymbol symbol_at(uint64_t index) const {
    const bool wide = word_ == 8;
    const uint64_t at = index * (wide ? sizeof(elf::Elf64_Sym) : sizeof(elf::Elf32_Sym));
    const uint64_t info_at = at + (wide ? 4 : 12);
    return {.name = symbols_.u32(at),
            .value = section_.image().word(symbols_, at + word_),
            .section = symbols_.u16(info_at + 2),
            .version = versions_ ? versions_->u16(index * 2) : uint16_t{1},
            .type = static_cast<uint8_t>(symbols_.u8(info_at) & 15),
            .binding = static_cast<uint8_t>(symbols_.u8(info_at) >> 4),
            .visibility = static_cast<uint8_t>(symbols_.u8(info_at + 1) & 3)};
  }

  // Adds the symbol if a lookup of its name would arrive at it, which `reachable` tells.
  template <typename Reachable>
  void consider_export(uint64_t index, const Reachable& reachable) {
    const RawSymbol symbol = symbol_at(index);
    if (index >= visited_.size()) visited_.resize(2 * index + 1, kUnvisited);
    if (visited_[index] != kUnvisited) fail("its hash chains meet at symbol {}", index);
    visited_[index] = kVisited;
    const auto kind = export_kind(symbol);
    if (!kind) return;
    const std::string_view name = section_.string(symbol.name);
    const uint32_t hash = symbol_hash(name);
    if (!reachable(name, hash)) return;

    const bool hidden = (symbol.version & elf::VERSYM_HIDDEN) != 0;
    facts_.exports.add(name, {.kind = *kind,
                              .hidden_version = hidden,
                              .version = static_cast<uint16_t>(symbol.version & elf::VERSYM_VERSION),
                              .hash = hash,
                              .index = static_cast<uint32_t>(index)});
    if (kind == Export::Kind::kOrdinary && !hidden) visited_[index] = kPlainExport;
    if (!name.starts_with("Py") || kind == Export::Kind::kPltStub) return;
    for (const std::string_view prefix : {"PyInit_", "PyInitU_", "PyModExport_"}) {
      if (name.starts_with(prefix)) facts_.python_modules.emplace_back(name.substr(prefix.size()));
    }
  }

  void walk_gnu_hash(const ByteReader& table) {
    const uint64_t buckets = table.u32(0);
    const uint64_t first_symbol = table.u32(4);
    const uint64_t bloom_words = table.u32(8);
    const uint32_t bloom_shift = table.u32(12) & 31;
    if (buckets == 0) return;
    if (!std::has_single_bit(bloom_words)) fail("its Bloom filter has {} words", bloom_words);
    const uint64_t buckets_at = 16 + bloom_words * word_;
    const uint64_t chains_at = buckets_at + buckets * 4;
    const uint32_t bits = word_ == 8 ? 64 : 32;

    for (uint64_t bucket = 0; bucket < buckets; ++bucket) {
      uint64_t index = table.u32(buckets_at + bucket * 4);
      if (index == 0) continue;
      if (index < first_symbol) fail("hash bucket {} points before the hashed symbols", bucket);
      for (uint32_t stored = 0; (stored & 1) == 0; ++index) {
        stored = table.u32(chains_at + (index - first_symbol) * 4);
        consider_export(index, [&](std::string_view, uint32_t hash) {
          const uint64_t filter =
              section_.image().word(table, 16 + ((hash / bits) & (bloom_words - 1)) * word_);
          return hash % buckets == bucket && (hash | 1) == (stored | 1) &&
                 ((filter >> (hash % bits)) & (filter >> ((hash >> bloom_shift) % bits)) & 1) != 0;
        });
      }
    }
  }

  void walk_sysv_hash(const ByteReader& table) {
    const bool wide = facts_.machine == elf::EM_S390 && word_ == 8;
    const auto entry = [&](uint64_t index) { return wide ? table.u64(index * 8) : table.u32(index * 4); };
    const uint64_t buckets = entry(0);
    for (uint64_t bucket = 0; bucket < buckets; ++bucket) {
      for (uint64_t index = entry(2 + bucket); index != 0; index = entry(2 + buckets + index)) {
        if (index > UINT32_MAX) fail("its hash table names symbol {}", index);
        consider_export(index,
                        [&](std::string_view name, uint32_t) { return sysv_hash(name) % buckets == bucket; });
      }
    }
  }

  void read_relocations(uint64_t start, uint64_t size, uint64_t entry_size, uint64_t skipped, bool in_plt) {
    if (size == 0) return;
    const ByteReader table = section_.image().at(start, "the relocations");
    table.slice(0, size);
    // A program's own definition does not satisfy its copy relocations, so all of its references count.
    const bool keep_all = facts_.is_program();
    std::unordered_set<uint64_t> seen;
    std::unordered_set<uint32_t> seen_types;
    uint64_t previous = UINT64_MAX;
    for (uint64_t entry = skipped; entry < size / entry_size; ++entry) {
      const uint64_t info = section_.image().word(table, entry * entry_size + word_);
      if (std::exchange(previous, info) == info) continue;
      const uint64_t index = info >> (word_ == 8 ? 32 : 8);
      const auto type = static_cast<uint32_t>(word_ == 8 ? info : info & 0xff);
      if (type == 0) continue;  // NONE, on every architecture
      // A reference to the file's own export always binds, and large C++ libraries have little else.
      const bool always_binds = !keep_all && index < visited_.size() && visited_[index] == kPlainExport;
      const bool new_type = seen_types.insert(type).second;
      if ((always_binds && !new_type) || !seen.insert(info).second) continue;

      Reference reference{.type = type, .defined_here = true, .local = true, .in_plt = in_plt};
      if (index != 0) {
        const RawSymbol symbol = symbol_at(index);
        reference.name = section_.string(symbol.name);
        reference.hash = symbol_hash(reference.name);
        reference.version = symbol.version & elf::VERSYM_VERSION;
        reference.weak = symbol.binding == elf::STB_WEAK;
        reference.defined_here = symbol.section != elf::SHN_UNDEF;
        reference.local = symbol.binding == elf::STB_LOCAL;
        reference.hidden = symbol.hidden();
        reference.is_protected = symbol.visibility == elf::STV_PROTECTED;
      }
      facts_.references.push_back(std::move(reference));
    }
  }

  enum Visit : uint8_t { kUnvisited, kVisited, kPlainExport };

  DynamicSection& section_;
  ObjectFacts& facts_;
  uint64_t word_;
  ByteReader symbols_;
  std::optional<ByteReader> versions_;
  std::vector<Visit> visited_;  // by symbol index
};

}  // namespace

void read_symbols(DynamicSection& section, ObjectFacts& facts) {
  SymbolReader reader(section, facts);
  reader.read_exports();
  reader.read_references();
}

}  // namespace hostfit
