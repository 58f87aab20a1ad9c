#include "elf/version_tables.h"

#include "base/error.h"
#include "base/limits.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// Follows a chain of records, each of which holds the distance to the next in the field `next`.
template <typename Record, typename Field, typename Visit>
void walk_chain(const ByteReader& table, uint64_t at, Field Record::* next, const Visit& visit) {
  for (uint32_t distance = 1; distance != 0; at += distance) {
    visit(at);
    distance = read_fields<Record>(table, at, next).*next;
  }
}

void add_version(std::vector<SymbolVersion>& versions, SymbolVersion version) {
  if (versions.size() == limits::kVersionRecords) fail("it has over {} version records", versions.size());
  versions.push_back(std::move(version));
}

template <typename ElfType>
void read_needs(const ByteReader& table, DynamicSection& section, std::vector<SymbolVersion>& needs) {
  using Verneed = ElfType::Verneed;
  using Vernaux = ElfType::Vernaux;
  const uint16_t revision = read_fields<Verneed>(table, 0, &Verneed::vn_version).vn_version;
  if (revision != elf::VER_NEED_CURRENT) fail("its version needs have format {}", revision);
  walk_chain(table, 0, &Verneed::vn_next, [&](uint64_t file_at) {
    const auto file = read_fields<Verneed>(table, file_at, &Verneed::vn_aux, &Verneed::vn_file);
    walk_chain(table, file_at + file.vn_aux, &Vernaux::vna_next, [&](uint64_t at) {
      const auto need = read_fields<Vernaux>(table, at, &Vernaux::vna_name, &Vernaux::vna_hash,
                                             &Vernaux::vna_other, &Vernaux::vna_flags);
      add_version(needs, {.name = std::string(section.string(need.vna_name)),
                          .file = std::string(section.string(file.vn_file)),
                          .hash = need.vna_hash,
                          .index = static_cast<uint16_t>(need.vna_other & elf::VERSYM_VERSION),
                          .weak = (need.vna_flags & elf::VER_FLG_WEAK) != 0,
                          .hidden = (need.vna_other & elf::VERSYM_HIDDEN) != 0});
    });
  });
}

template <typename ElfType>
void read_definitions(const ByteReader& table, DynamicSection& section,
                      std::vector<SymbolVersion>& definitions) {
  using Verdef = ElfType::Verdef;
  using Verdaux = ElfType::Verdaux;
  walk_chain(table, 0, &Verdef::vd_next, [&](uint64_t at) {
    const auto definition =
        read_fields<Verdef>(table, at, &Verdef::vd_aux, &Verdef::vd_hash, &Verdef::vd_ndx, &Verdef::vd_flags);
    const auto first = read_fields<Verdaux>(table, at + definition.vd_aux, &Verdaux::vda_name);
    add_version(definitions, {.name = std::string(section.string(first.vda_name)),
                              .hash = definition.vd_hash,
                              .index = static_cast<uint16_t>(definition.vd_ndx & elf::VERSYM_VERSION),
                              .base = (definition.vd_flags & elf::VER_FLG_BASE) != 0});
  });
}

}  // namespace

void read_versions(DynamicSection& section, ObjectFacts& facts) {
  with_elf_type(section.image().format(), [&]<typename ElfType>(ElfType) {
    if (const auto table = section.table(elf::DT_VERNEED, "the version needs"))
      read_needs<ElfType>(*table, section, facts.version_needs);
    if (const auto table = section.table(elf::DT_VERDEF, "the version definitions"))
      read_definitions<ElfType>(*table, section, facts.version_definitions);
  });
}

}  // namespace hostfit
