#include <random>
#include <set>

#include "base/error.h"
#include "catch.h"
#include "elf/extension_abi.h"
#include "elf/headers.h"
#include "elf/memory_image.h"
#include "elf/notes.h"
#include "elf/numpy_marks.h"
#include "elf/object_reader.h"
#include "elf/relocation_index.h"
#include "elf/sections.h"
#include "elf/startup_traits.h"
#include "elf_builder.h"

using namespace hostfit;
using namespace hostfit::test;

namespace {

constexpr uint32_t kSeeds = 40;

// The same file for a seed everywhere: the standard fixes mt19937's numbers, though not its distributions'.
ElfSpec random_spec(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](uint64_t count) { return random() % count; };
  const auto names = [&](const std::string& prefix, uint64_t count) {
    Strings all;
    while (all.size() < count)
      all.push_back(prefix + std::to_string(all.size()) + std::string(below(12), '\xe9'));
    return all;
  };
  ElfSpec spec{.format = kElfFormats[seed % 4],
               .machine = static_cast<uint16_t>(below(3) == 0 ? EM_S390 : EM_X86_64),
               .soname = names("libself", 1)[0],
               .needed = names("libother", 1 + below(4)),
               .defined_versions = names("OWN_", below(4)),
               .needed_versions = names("OTHER_", below(4)),
               .has_gnu_hash = below(2) == 0,
               .has_addends = below(2) == 0,
               .note_alignment = 4 + 4 * below(2),
               .section_table_shift = below(8)};
  const auto versions = spec.defined_versions.size() + spec.needed_versions.size();
  const auto version = [&] { return static_cast<uint16_t>(1 + below(1 + versions)); };
  for (const std::string& name : names("import", below(8)))
    spec.imports.push_back({name, 0, version(), below(2) == 0});
  for (const std::string& name : names("export", below(12)))
    spec.exports.push_back({name, 1 + below(9999), version()});
  for (uint64_t address = 0x20000, left = below(100); left > 0; --left) {
    address += spec.format.word_size() * (1 + below(below(8) == 0 ? 200 : 4));
    spec.packed_addresses.push_back(address);
  }
  for (const std::string& owner : names("owner", below(4)))
    spec.notes.push_back({owner, static_cast<uint32_t>(below(9)), std::string(below(20), 'd')});
  for (const std::string& name : names(".s", below(4))) spec.sections[name] = std::string(below(30), 'c');
  spec.sections[".comment"] = std::string("GCC: 12\0clang 19\0GCC: 12\0", 25);
  return spec;
}

// In an allocation that ends with the file, so that a sanitizer sees any read past it.
struct Placed {
  explicit Placed(std::string_view file, size_t shift = 0) : storage(shift + file.size()) {
    std::ranges::copy(file, storage.data() + shift);
    bytes = {storage.data() + shift, file.size()};
  }
  std::vector<char> storage;
  std::string_view bytes;
};

template <typename Items, typename Field>
Strings column(const Items& items, Field field) {
  Strings values;
  for (const auto& item : items) values.emplace_back(item.*field);
  return values;
}

// Runs every reader. Only MemoryImage may throw, and only Error.
ObjectFacts read_in_every_way(std::string_view file) {
  const Placed placed(file);
  sets_fast_math(placed.bytes);
  numpy_refusal_of(placed.bytes, is_built_for_numpy_1(placed.bytes).value_or(false));
  least_numpy_level(placed.bytes);
  has_gil_layout(placed.bytes, "module");
  for (const ElfFormat format : kElfFormats) ElfSections(placed.bytes, format).exported("export0");
  ObjectFacts facts = read_object(placed.bytes);
  std::optional<MemoryImage> memory;
  try {
    memory.emplace(placed.bytes);
  } catch (const Error&) {
    return facts;
  }
  const RelocationIndex relocations(*memory);
  relocations.at(kFirstImportSlot);
  relocations.points_to(kCodeAddress);
  return facts;
}

}  // namespace

TEST_CASE("dependencies, versions and symbols are read back in every format and at any alignment") {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const ElfSpec spec = random_spec(seed);
    const ObjectFacts facts = read_object(Placed(ElfBuilder::build(spec), seed / 4 % 8).bytes);
    REQUIRE(facts.damage.empty());
    CHECK(facts.machine == spec.machine);
    CHECK(facts.soname == spec.soname);
    CHECK(facts.compilers == Strings{"GCC: 12", "clang 19"});
    CHECK(column(facts.dependencies, &Dependency::name) == spec.needed);
    CHECK(column(facts.version_definitions, &SymbolVersion::name) == spec.defined_versions);
    CHECK(column(facts.version_needs, &SymbolVersion::name) == spec.needed_versions);
    CHECK(column(facts.version_needs, &SymbolVersion::file) ==
          Strings(spec.needed_versions.size(), spec.needed[0]));

    std::map<std::string, uint16_t> written, found;
    for (const ElfSpec::Symbol& symbol : spec.exports) written[symbol.name] = symbol.version;
    for (size_t index = 0; const std::string_view name : facts.exports.names())
      found[std::string(name)] = facts.exports.all()[index++].version;
    CHECK(found == written);
    REQUIRE(column(facts.references, &Reference::name) == column(spec.imports, &ElfSpec::Symbol::name));
    for (size_t index = 0; index < spec.imports.size(); ++index) {
      const Reference& reference = facts.references[index];
      CHECK(reference.type == kImportRelocation);
      CHECK(reference.weak == spec.imports[index].weak);
      CHECK(reference.version == spec.imports[index].version);
      CHECK((facts.version_at(reference.version) != nullptr) == (reference.version > 1));
    }
  }
}

TEST_CASE("notes, sections and packed relocations are read back in every format and at any alignment") {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const ElfSpec spec = random_spec(seed);
    const Placed file(ElfBuilder::build(spec), seed / 4 % 8);
    const Segment segment = read_program_headers(file.bytes, read_elf_header(file.bytes)).at(0).segment;
    const auto notes =
        read_notes(file.bytes.substr(segment.offset, segment.file_size), segment.alignment, spec.format);
    CHECK(column(notes, &ElfNote::description) == column(spec.notes, &ElfSpec::Note::description));

    const ElfSections sections(file.bytes, spec.format);
    CHECK(sections.is_well_formed());
    REQUIRE(sections.all().size() == spec.sections.size() + 2);
    for (const auto& [name, contents] : spec.sections)
      CHECK(std::string(sections.named(name)->bytes) == contents);

    const ByteReader table(MemoryImage(file.bytes).tables().packed_relocations, "DT_RELR", spec.format.order);
    std::vector<uint64_t> addresses;
    any_relr_address(table, table.size(), spec.format, [&](uint64_t address) {
      addresses.push_back(address);
      return false;
    });
    CHECK(addresses == spec.packed_addresses);
  }
}

TEST_CASE("GNU's notes give the least kernel, and the x86 level only when they are aligned to a word") {
  for (const ElfFormat format : kElfFormats) {
    ElfSpec spec{.format = format, .note_alignment = format.word_size()};
    ElfWriter properties{format};
    properties.u32(GNU_PROPERTY_X86_FEATURE_1_AND).u32(4).u32(3).align(format.word_size());
    properties.u32(GNU_PROPERTY_X86_ISA_1_NEEDED).u32(4).u32(5).align(format.word_size());
    spec.notes = {{"Go", NT_GNU_ABI_TAG, std::string(16, 'x')},
                  {"GNU", NT_GNU_ABI_TAG, ElfWriter{format}.u32(0).u32(3).u32(2).u32(1).bytes},
                  {"GNU", NT_GNU_PROPERTY_TYPE_0, properties.bytes}};
    const ObjectFacts facts = read_object(ElfBuilder::build(spec));
    CHECK(facts.abi_tag.value() == std::array<uint32_t, 4>{0, 3, 2, 1});
    CHECK(facts.isa_needed == 5);
    spec.note_alignment = format.is_64_bit ? 4 : 8;
    CHECK(read_object(ElfBuilder::build(spec)).isa_needed == 0);
  }
}

TEST_CASE("DT_RELR moves a constructor only when it relocates a word of DT_INIT_ARRAY") {
  for (const ElfFormat format : kElfFormats) {
    const uint64_t word = format.word_size();
    ElfSpec spec{.format = format, .packed_addresses = {0x20000, 0x20000 + 9 * word}};
    for (uint64_t slot = 0; slot < 12; ++slot) {
      spec.more_dynamic = {{DT_INIT_ARRAY, 0x20000 + slot * word}, {DT_INIT_ARRAYSZ, word}};
      CHECK(read_object(ElfBuilder::build(spec)).relr_moves_constructor == (slot == 0 || slot == 9));
    }
  }
}

TEST_CASE("a relocation is found by its address, whether it is sorted, out of order or packed") {
  using Kind = DynamicRelocation::Kind;
  const std::string file = ElfBuilder::build({.imports = {{"puts"}},
                                              .relatives = {{0x30000, 1}, {0x30010, 2}, {0x30008, 3}},
                                              .packed_addresses = {kCodeAddress},
                                              .code = ElfWriter().word(4).bytes});
  const MemoryImage memory(file);
  const RelocationIndex relocations(memory);
  uint64_t addend = 0;
  for (const uint64_t address : {uint64_t{0x30000}, uint64_t{0x30010}, uint64_t{0x30008}, kCodeAddress}) {
    CHECK(relocations.at(address).value().kind == Kind::kRelative);
    CHECK(relocations.at(address).value().addend == ++addend);
    CHECK(relocations.points_to(addend));
  }
  CHECK_FALSE(relocations.at(0x30018).has_value());
  CHECK_FALSE(relocations.points_to(5));
  CHECK(relocations.at(kFirstImportSlot).value().kind == Kind::kTableSlot);
  CHECK(relocations.symbolic().size() == 1);
}

TEST_CASE("the header's sizes overrule a wrong class or byte order, but not for a loader's own view") {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    const ElfSpec spec = random_spec(seed);
    for (const size_t at : {EI_CLASS, EI_DATA}) {
      std::string file = ElfBuilder::build(spec);
      file[at] ^= 3;
      CHECK(read_object(file).soname == spec.soname);
      CHECK(read_elf_header_as(file, spec.format).value().has_own_class == (at != EI_CLASS));
    }
  }
  CHECK_FALSE(read_elf_header_as(std::string(63, '\0'), {.is_64_bit = true}).has_value());
  CHECK(read_elf_header_as(std::string(52, '\0'), {.is_64_bit = false}).has_value());
}

TEST_CASE("a section table that LLVM refuses is still read, and is no damage") {
  const ElfSpec spec = random_spec(0);
  std::string file = ElfBuilder::build(spec);
  file[offsetof(Elf64_Ehdr, e_shentsize)] = 1;
  const ElfSections sections(file, spec.format);
  CHECK_FALSE(sections.is_well_formed());
  CHECK(sections.named(".comment") != nullptr);
  CHECK(read_object(file).damage.empty());
  file[offsetof(Elf64_Ehdr, e_shstrndx)] = 99;
  CHECK(ElfSections(file, spec.format).all().empty());
}

TEST_CASE("damage names the table and the field that lies outside it") {
  const auto damage_with = [](uint64_t tag, uint64_t from_end) {
    ElfSpec spec{.exports = {{"f", 1}}, .more_dynamic = {{tag, 0}}};
    spec.more_dynamic[tag] = kLoadAddress + ElfBuilder::build(spec).size() - from_end;
    return read_object(ElfBuilder::build(spec)).damage;
  };
  CHECK(damage_with(DT_SYMTAB, 30) == "8 bytes at 0x20 lie outside the symbol table (30 bytes)");
  CHECK(damage_with(DT_VERDEF, 8) == "4 bytes at 0xc lie outside the version definitions (8 bytes)");
  CHECK(damage_with(DT_GNU_HASH, 6) == "4 bytes at 0x4 lie outside the GNU hash table (6 bytes)");
  CHECK(damage_with(DT_VERNEED, 2) == "its version needs have format 0");
}

TEST_CASE("a truncated file is damaged exactly when it loses a byte that a loader reads") {
  for (uint32_t seed = 0; seed < 4; ++seed) {
    const ElfSpec spec = random_spec(seed);
    const std::string file = ElfBuilder::build(spec);
    // The segment ends with DT_NULL, whose value is never read.
    const uint64_t needed = read_object(file).loads.at(0).file_size - spec.format.word_size();
    std::set<size_t> misjudged;
    for (size_t size = kElfMagic.size(); size <= file.size(); ++size) {
      if (read_in_every_way(file.substr(0, size)).damage.empty() != (size >= needed)) misjudged.insert(size);
    }
    CAPTURE(seed);
    CAPTURE(misjudged);
    CHECK(misjudged.empty());
  }
}

TEST_CASE("changed bytes give facts or damage, and change no load fact when they lie outside the segment") {
  size_t damaged = 0;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    const ElfSpec spec = random_spec(seed);
    const std::string original = ElfBuilder::build(spec);
    const uint64_t loaded = read_object(original).loads.at(0).file_size;
    std::mt19937 random(seed);
    for (int round = 0; round < 150; ++round) {
      std::string file = original;
      const size_t at = random() % file.size();
      const size_t count = std::min<size_t>(1 + random() % 8, file.size() - at);
      file.replace(at, count, count, static_cast<char>(round % 3 == 0 ? 0xff : random()));
      CAPTURE(seed, round);
      const ObjectFacts facts = read_in_every_way(file);
      damaged += facts.damage.empty() ? 0 : 1;
      if (at >= loaded) CHECK((facts.damage.empty() && facts.exports.all().size() == spec.exports.size()));
    }
  }
  CHECK(damaged > kSeeds);
}
