#include "elf/table_damage.h"

#include "base/error.h"
#include "elf/llvm_records.h"

namespace hostfit {
namespace {

// Memory is mapped by the page, and a later segment replaces an earlier.
class MappedMemory {
 public:
  explicit MappedMemory(const ElfImage& image) {
    constexpr uint64_t kPage = 4096;
    for (const auto& [type, flags, segment] : image.program_headers()) {
      const uint64_t start = segment.address - segment.address % kPage;
      if (type == elf::PT_LOAD)
        ranges_.push_back({start, round_up(segment.address + segment.memory_size, kPage) - start, flags});
    }
    std::ranges::stable_sort(ranges_, {}, &Range::start);
  }

  bool allows(uint64_t address, uint32_t flag) const { return allowed_from(address, flag) != 0; }
  // How many bytes from there on are surely allowed.
  uint64_t allowed_from(uint64_t address, uint32_t flag) const {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    if (after == ranges_.begin()) return 0;
    const Range& range = after[-1];
    if (address - range.start >= range.size || (flag != 0 && (range.flags & flag) == 0)) return 0;
    const uint64_t rest = range.size - (address - range.start);
    return after == ranges_.end() ? rest : std::min(rest, after->start - address);
  }
  uint64_t end() const { return ranges_.empty() ? 0 : ranges_.back().start + ranges_.back().size; }

 private:
  struct Range {
    uint64_t start;
    uint64_t size;
    uint32_t flags;
  };
  std::vector<Range> ranges_;
};

class DamageSearch {
 public:
  DamageSearch(const DynamicSection& section, ObjectFacts& facts)
      : section_(section), facts_(facts), memory_(section.image()), format_(section.image().format()) {}

  void run() {
    if (const auto kind = section_.value(elf::DT_PLTREL)) {
      if (kind != elf::DT_RELA && (format_.is_64_bit || kind != elf::DT_REL))
        for_glibc("DT_PLTREL names no kind of relocation");
      if (!section_.value(elf::DT_JMPREL) || !section_.value(elf::DT_PLTRELSZ))
        for_glibc("it has DT_PLTREL, and no table for it");
    }
    check_table(elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELAENT, elf::DT_RELACOUNT,
                RelocationTable::Kind::kRela);
    if (!format_.is_64_bit)
      check_table(elf::DT_REL, elf::DT_RELSZ, elf::DT_RELENT, elf::DT_RELCOUNT, RelocationTable::Kind::kRel);
    const bool is_rel = section_.value(elf::DT_PLTREL) == elf::DT_REL;
    if (section_.value(elf::DT_PLTREL))
      check_relocations(elf::DT_JMPREL, elf::DT_PLTRELSZ, 0,
                        is_rel ? RelocationTable::Kind::kRel : RelocationTable::Kind::kRela);
    check_constructors();
    check_segments();
  }

 private:
  void check_segments() {
    // glibc reserves room up to the end of the last one. The kernel, which maps programs, looks at them all.
    const auto end_of = [](const Segment& load) {
      return load.address + std::max(load.memory_size, load.file_size);
    };
    for (const Segment& load : facts_.loads) {
      if (!facts_.is_program() &&
          (end_of(load) < load.address ||
           end_of(load) > round_up(facts_.loads.back().address + facts_.loads.back().memory_size, 4096)))
        for_glibc("a segment ends after the last one");
    }
    const auto relro = section_.image().find_segment(elf::PT_GNU_RELRO);
    if (relro && relro->memory_size != 0 &&
        (!memory_.allows(relro->address, 0) ||
         relro->memory_size > round_up(memory_.end(), 65536) - relro->address))
      fail("its RELRO range is outside its segments");
  }

  void for_glibc(const char* damage) {
    if (facts_.glibc_damage.empty()) facts_.glibc_damage = damage;
  }

  void check_table(uint64_t tag, uint64_t size_tag, uint64_t entry_tag, uint64_t count_tag,
                   RelocationTable::Kind kind) {
    if (!section_.value(tag)) return;
    if (section_.value(entry_tag) != format_.word_size() * (kind == RelocationTable::Kind::kRela ? 3 : 2))
      for_glibc("the size that it gives for a relocation is wrong");
    if (section_.value(tag) != 0 && !section_.value(size_tag)) for_glibc("its relocations have no size");
    check_relocations(tag, size_tag, section_.value(count_tag).value_or(0), kind);
  }

  // The first `relative` of them are applied without a look at their symbols.
  [[gnu::flatten]] void check_relocations(uint64_t tag, uint64_t size_tag, uint64_t relative,
                                          RelocationTable::Kind kind) {
    const uint64_t size = section_.value(size_tag).value_or(0);
    if (size == 0 || section_.value(tag).value_or(0) == 0) return;
    const RelocationTable table(section_.table(tag, "the relocations").value().slice(0, size), format_, kind);
    const bool writes_text =
        section_.value(elf::DT_TEXTREL) || (section_.value(elf::DT_FLAGS).value_or(0) & elf::DF_TEXTREL) != 0;
    for (uint64_t index = 0; index < table.size(); ++index) {
      const ElfRelocation relocation = table[index];
      if (index < relative && facts_.machine == elf::EM_X86_64 && relocation.type != elf::R_X86_64_RELATIVE)
        for_glibc("a relocation that it counts as relative is not");
      if (relocation.type != 0 && !memory_.allows(relocation.address, writes_text ? 0 : uint32_t{elf::PF_W}))
        fail("a relocation writes to {:#x}, which is not its writable memory", relocation.address);
      // A large library has millions, in long runs that are alike.
      if (relocation.type != 0)
        index = table.last_like(
            index, memory_.allowed_from(relocation.address, writes_text ? 0 : uint32_t{elf::PF_W}));
    }
  }

  void check_constructors() {
    // On 64-bit POWER's first ABI it names a descriptor.
    const uint32_t flag = facts_.machine == elf::EM_PPC64 ? 0 : uint32_t{elf::PF_X};
    if (const auto first = section_.value(elf::DT_INIT); first && first != 0 && !memory_.allows(*first, flag))
      fail("DT_INIT is outside its code");
    const auto array = section_.value(elf::DT_INIT_ARRAY);
    const auto size = section_.value(elf::DT_INIT_ARRAYSZ);
    if (array && !size) for_glibc("its constructors have no count");
    if (array && size.value_or(0) != 0 &&
        !(memory_.allows(*array, 0) && memory_.allows(*array + *size - 1, 0)))
      fail("its constructors are outside its segments");
  }

  const DynamicSection& section_;
  ObjectFacts& facts_;
  MappedMemory memory_;
  ElfFormat format_;
};

}  // namespace

void find_table_damage(const DynamicSection& section, ObjectFacts& facts) {
  // Other machines, and GPUs, have relocations of other forms.
  if (facts.architecture != nullptr) DamageSearch(section, facts).run();
}

}  // namespace hostfit
