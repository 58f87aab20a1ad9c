#include "elf/symbol_tables.h"

#include <map>
#include <memory_resource>
#include <unordered_set>

#include "base/error.h"
#include "base/search.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// In bytes. More stay in the file, mostly unread.
constexpr size_t kFewNames = 256 << 10;

struct VersionedSymbol : ElfSymbol {
  uint16_t version = elf::VER_NDX_GLOBAL;
};

struct GnuHashHeader {
  uint64_t buckets = 0;
  uint64_t first_symbol = 0;
  uint64_t bloom_words = 0;
  uint32_t bloom_shift = 0;
  uint64_t size = 0;
};

// Only the header: the accessors of LLVM's GnuHash do not check that the arrays lie in the file.
GnuHashHeader read_gnu_hash_header(const ByteReader& table, ElfFormat format) {
  return with_elf_type(format, [&]<typename ElfType>(ElfType) {
    using GnuHash = ElfType::GnuHash;
    const auto header = read_fields<GnuHash>(table, 0, &GnuHash::nbuckets, &GnuHash::symndx,
                                             &GnuHash::maskwords, &GnuHash::shift2);
    return GnuHashHeader{header.nbuckets, header.symndx, header.maskwords, header.shift2 & 31, sizeof header};
  });
}

std::optional<Export::Kind> export_kind(const ElfSymbol& symbol) {
  const bool global = symbol.binding == elf::STB_GLOBAL || symbol.binding == elf::STB_WEAK ||
                      symbol.binding == elf::STB_GNU_UNIQUE;
  if (!global) return std::nullopt;
  const bool defined = symbol.is_defined();
  if (symbol.is_hidden()) return defined ? std::optional(Export::Kind::kHidden) : std::nullopt;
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

// Not LLVM's hashSysV, which in LLVM 14 extends the sign of bytes above 127.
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
        format_(section.image().format()),
        symbols_(section.table(elf::DT_SYMTAB, "the symbol table")
                     .value_or(ByteReader({}, "the missing symbol table")),
                 format_),
        versions_(section.table(elf::DT_VERSYM, "the symbol versions")),
        names_(section.strings()) {}

  void read_exports(const Bytes& file) {
    if (const auto gnu = section_.table(elf::DT_GNU_HASH, "the GNU hash table")) {
      walk_gnu_hash(*gnu);
    } else if (const auto sysv = section_.table(elf::DT_HASH, "the hash table")) {
      walk_sysv_hash(*sysv);
    }
    if (exports_.all().empty()) return;
    // If the last name ends, all do.
    const std::string_view names = names_.substr(0, last_name_ + section_.string(last_name_).size() + 1);
    exports_.index(file.size() != 0 && names.size() > kFewNames
                       ? file.slice(names.data() - file.view().data(), names.size())
                       : Bytes(std::string(names)));
    facts_.exports = std::move(exports_);
    export_names_ = names;
  }

  void read_references() {
    const uint64_t plt_start = section_.value(elf::DT_JMPREL).value_or(0);
    const uint64_t plt_size = plt_start == 0 ? 0 : section_.value(elf::DT_PLTRELSZ).value_or(0);
    const auto read_table = [&](uint64_t tag, uint64_t size_tag, uint64_t count_tag, Kind kind) {
      const uint64_t start = section_.value(tag).value_or(0);
      uint64_t size = start == 0 ? 0 : section_.value(size_tag).value_or(0);
      // Some linkers count the PLT's relocations into this table.
      if (start + size == plt_start + plt_size && size >= plt_size) size -= plt_size;
      // The counted entries come first, and the loader takes them as RELATIVE without a look.
      read_relocations(start, size, kind, section_.value(count_tag).value_or(0), false);
    };
    read_table(elf::DT_REL, elf::DT_RELSZ, elf::DT_RELCOUNT, Kind::kRel);
    read_table(elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELACOUNT, Kind::kRela);
    const Kind plt_kind = section_.value(elf::DT_PLTREL) == elf::DT_REL ? Kind::kRel : Kind::kRela;
    read_relocations(plt_start, plt_size, plt_kind, 0, true);
  }

  void find_python_modules() {
    const std::string_view names = export_names_;
    const auto is_python = [](const Reference& reference) {
      return reference.name.starts_with("Py") || reference.name.starts_with("_Py");
    };
    // Code that makes a module calls Python, unless it is a small stub.
    if (names.size() > kFewNames && std::ranges::none_of(facts_.references, is_python) &&
        !facts_.exports.has("Py_Initialize"))
      return;
    constexpr size_t kLongestName = 1024;
    const auto is_defined = [](const Export& symbol) { return symbol.kind != Export::Kind::kPltStub; };
    std::map<uint32_t, std::string_view> modules;
    for (const std::string_view prefix : {"PyInit_", "PyInitU_", "PyModExport_"}) {
      for (size_t at = 0; (at = find_bytes(names, prefix, at)) != std::string_view::npos; ++at) {
        const std::string_view name = cut(names.substr(at, kLongestName), {"\0", 1}).first;
        if (const Export* found = facts_.exports.find(name, symbol_hash(name), is_defined))
          modules.emplace(found->index, name.substr(prefix.size()));
      }
    }
    for (const auto& [index, module] : modules) facts_.python_modules.emplace_back(module);
  }

 private:
  using Kind = RelocationTable::Kind;

  VersionedSymbol symbol_at(uint64_t index) const {
    VersionedSymbol symbol{symbols_.for_lookup(index)};
    if (versions_) symbol.version = versions_->u16(index * sizeof symbol.version);
    return symbol;
  }

  // Adds the symbol if a lookup can arrive at it. `hash_of` gives the hash that would, from its name's
  // offset.
  template <typename HashOf>
  void consider_export(uint64_t index, const HashOf& hash_of) {
    const VersionedSymbol symbol = symbol_at(index);
    if (index >= visited_.size()) visited_.resize(2 * index + 1, kUnvisited);
    if (visited_[index] != kUnvisited) fail("its hash chains meet at symbol {}", index);
    visited_[index] = kVisited;
    const auto kind = export_kind(symbol);
    const std::optional<uint32_t> hash = kind ? hash_of(symbol.name) : std::nullopt;
    if (!kind || !hash) return;

    const bool hidden = (symbol.version & elf::VERSYM_HIDDEN) != 0;
    last_name_ = std::max<uint64_t>(last_name_, symbol.name);
    exports_.add({.kind = *kind,
                  .hidden_version = hidden,
                  .version = static_cast<uint16_t>(symbol.version & elf::VERSYM_VERSION),
                  .hash = *hash,
                  .name_offset = static_cast<uint32_t>(symbol.name),
                  .index = static_cast<uint32_t>(index)});
    if (kind == Export::Kind::kOrdinary && !hidden) visited_[index] = kPlainExport;
  }

  [[gnu::flatten]] void walk_gnu_hash(const ByteReader& table) {
    const GnuHashHeader header = read_gnu_hash_header(table, format_);
    if (header.buckets == 0) return;
    if (!std::has_single_bit(header.bloom_words)) fail("its Bloom filter has {} words", header.bloom_words);
    const uint64_t word = format_.word_size();
    const uint64_t buckets_at = header.size + header.bloom_words * word;
    const uint64_t chains_at = buckets_at + header.buckets * 4;
    const auto buckets = static_cast<uint32_t>(header.buckets);
    const uint32_t bits = format_.is_64_bit ? 64 : 32;
    const unsigned word_shift = std::countr_zero(bits);
    // Linkers put the chains in order, so one of the last tells nearly how many symbols there are.
    uint64_t last = 0;
    for (uint64_t bucket = header.buckets; last == 0 && bucket-- > 0;)
      last = table.u32(buckets_at + bucket * 4);
    constexpr uint64_t kUsualLongestChain = 32;
    exports_.reserve(std::min<uint64_t>(last + kUsualLongestChain, symbols_.size()));

    for (uint64_t bucket = 0; bucket < header.buckets; ++bucket) {
      uint64_t index = table.u32(buckets_at + bucket * 4);
      if (index == 0) continue;
      if (index < header.first_symbol) fail("hash bucket {} points before the hashed symbols", bucket);
      for (uint32_t stored = 0; (stored & 1) == 0; ++index) {
        stored = table.u32(chains_at + (index - header.first_symbol) * 4);
        consider_export(index, [&](uint64_t name) {
          // The chain holds all of the hash but its last bit, which the bucket tells. So most names of a
          // large file stay unread, and one of those that is damaged is missed by other files' lookups alone.
          constexpr size_t kNamesRead = 256;
          const uint32_t even = stored & ~1U;
          const uint32_t hash = exports_.all().size() < kNamesRead || buckets == 1
                                    ? symbol_hash(section_.string(name))
                                    : even + (even % buckets == bucket ? 0 : 1);
          const uint64_t filter =
              format_.word(table, header.size + ((hash >> word_shift) & (header.bloom_words - 1)) * word);
          const bool passes_filter = ((filter >> (hash & (bits - 1))) &
                                      (filter >> ((hash >> header.bloom_shift) & (bits - 1))) & 1) != 0;
          const bool is_reached = hash % buckets == bucket && (hash | 1) == (stored | 1) && passes_filter;
          return is_reached ? std::optional(hash) : std::nullopt;
        });
      }
    }
  }

  // Not LLVM's Hash, whose entries always have 32 bits. They have 64 on s390x.
  void walk_sysv_hash(const ByteReader& table) {
    const bool wide = facts_.machine == elf::EM_S390 && format_.is_64_bit;
    const auto entry = [&](uint64_t index) { return wide ? table.u64(index * 8) : table.u32(index * 4); };
    const uint64_t buckets = entry(0);
    for (uint64_t bucket = 0; bucket < buckets; ++bucket) {
      for (uint64_t index = entry(2 + bucket); index != 0; index = entry(2 + buckets + index)) {
        if (index > UINT32_MAX) fail("its hash table names symbol {}", index);
        consider_export(index, [&](uint64_t offset) {
          const std::string_view name = section_.string(offset);
          return sysv_hash(name) % buckets == bucket ? std::optional(symbol_hash(name)) : std::nullopt;
        });
      }
    }
  }

  void read_relocations(uint64_t start, uint64_t size, Kind kind, uint64_t skipped, bool in_plt) {
    if (size == 0) return;
    const RelocationTable table(section_.image().at(start, "the relocations").slice(0, size), format_, kind);
    // A program's own definition does not satisfy its copy relocations, so all of its references count.
    const bool keep_all = facts_.is_program();
    constexpr size_t kUsualReferences = 512;
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_set<uint64_t> seen(kUsualReferences, &memory);
    std::pmr::unordered_set<uint32_t> seen_types(&memory);
    uint64_t previous = UINT64_MAX;
    for (uint64_t entry = skipped; entry < table.size(); ++entry) {
      const ElfRelocation relocation = table[entry];
      const uint64_t index = relocation.symbol;
      const uint32_t type = relocation.type;
      const uint64_t info = index << 32 | type;
      const uint64_t before = std::exchange(previous, info);
      if (before == info) continue;
      if (type == 0) continue;  // NONE, on every architecture
      // A reference to the file's own export always binds, and large C++ libraries have little else.
      const bool always_binds = !keep_all && index < visited_.size() && visited_[index] == kPlainExport;
      const bool new_type =
          (entry == skipped || type != static_cast<uint32_t>(before)) && seen_types.insert(type).second;
      if ((always_binds && !new_type) || !seen.insert(info).second) continue;

      Reference reference{.type = type, .defined_here = true, .local = true, .in_plt = in_plt};
      if (index != 0) {
        const VersionedSymbol symbol = symbol_at(index);
        reference.name = section_.string(symbol.name);
        reference.hash = symbol_hash(reference.name);
        reference.version = symbol.version & elf::VERSYM_VERSION;
        reference.weak = symbol.is_weak();
        reference.defined_here = symbol.is_defined();
        reference.local = symbol.is_local();
        reference.hidden = symbol.is_hidden();
        reference.is_protected = symbol.is_protected();
      }
      facts_.references.push_back(std::move(reference));
    }
  }

  enum Visit : uint8_t { kUnvisited, kVisited, kPlainExport };

  DynamicSection& section_;
  ObjectFacts& facts_;
  ElfFormat format_;
  SymbolTable symbols_;
  std::optional<ByteReader> versions_;
  std::string_view names_;
  ExportTable exports_;            // until it is whole, since the facts of a damaged file are kept
  std::string_view export_names_;  // up to the end of the last
  uint64_t last_name_ = 0;         // the greatest offset of an export's
  std::vector<Visit> visited_;     // by symbol index
};

}  // namespace

void read_symbols(DynamicSection& section, const Bytes& file, ObjectFacts& facts) {
  SymbolReader reader(section, facts);
  reader.read_exports(file);
  reader.read_references();
  reader.find_python_modules();
}

}  // namespace hostfit
