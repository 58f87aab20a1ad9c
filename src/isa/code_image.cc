#include "isa/code_image.h"

#include <bit>

#include "base/error.h"
#include "elf/dynamic_tables.h"

namespace hostfit::isa {
namespace {

// Debian 12's <elf.h> is the first to name these.
constexpr uint64_t kRelrTag = 36, kRelrSizeTag = 35;

Elf64_Rela record_at(std::string_view table, size_t index) {
  return ByteReader(table, "the relocations").copy<Elf64_Rela>(index * sizeof(Elf64_Rela));
}

// How many of 0 to count - 1 satisfy `is_before`, which holds for a prefix of them.
template <typename Predicate>
size_t count_before(size_t count, const Predicate& is_before) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    is_before(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

}  // namespace

CodeImage::CodeImage(LoadedFile file, Bytes bytes)
    : file_(std::move(file)),
      bytes_(std::move(bytes)),
      family_(family_of(file_.facts->architecture_name()).value()) {
  const ByteReader reader(bytes_.view(), "the file");
  const auto header = reader.copy<Elf64_Ehdr>(0);
  entry_point_ = header.e_entry;
  uint64_t unwind_header = 0;
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = reader.copy<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
    const Range range{segment.p_vaddr, segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_LOAD) {
      constexpr size_t kMostSegments = 256;
      if (mappings_.size() == kMostSegments) fail("it has more than {} segments", kMostSegments);
      mappings_.push_back({range, reader.slice(segment.p_offset, segment.p_filesz), segment.p_flags});
    }
    if (segment.p_type == PT_GNU_RELRO) read_only_after_relocation_ = range;
    if (segment.p_type == PT_GNU_EH_FRAME) unwind_header = segment.p_vaddr;
  }
  if (unwind_header != 0) read_function_table(unwind_header);
  if (file_.facts->dynamic) read_dynamic_section(file_.facts->dynamic->address);
}

void CodeImage::read_dynamic_section(uint64_t address) {
  ObjectFacts unused;
  const ElfImage image(bytes_.view(), unused);
  const DynamicSection section(image, address);
  const auto table = [&](uint64_t tag, uint64_t size_tag) {
    const auto start = section.value(tag);
    return start ? data_at(*start).substr(0, section.value(size_tag).value_or(0)) : std::string_view();
  };
  relocations_ = table(DT_RELA, DT_RELASZ);
  plt_relocations_ = table(DT_JMPREL, DT_PLTRELSZ);
  packed_relocations_ = table(kRelrTag, kRelrSizeTag);
  strings_ = data_at(section.value(DT_STRTAB).value_or(0));
  symbols_ = data_at(section.value(DT_SYMTAB).value_or(0));
  init_function_ = section.value(DT_INIT).value_or(0);
  init_array_.start = section.value(DT_INIT_ARRAY).value_or(0);
  init_array_.end = init_array_.start + table(DT_INIT_ARRAY, DT_INIT_ARRAYSZ).size();
}

// .eh_frame_hdr lists each function's start and its record in .eh_frame. All linkers write one encoding.
void CodeImage::read_function_table(uint64_t address) {
  const std::string_view header = data_at(address);
  if (header.size() < 12 || !header.starts_with("\x01\x1b\x03\x3b")) return;
  function_table_base_ = address;
  function_table_ = header.substr(12, uint64_t{8} * ByteReader(header, ".eh_frame_hdr").u32(8));
}

const CodeImage::Mapping* CodeImage::mapping_at(uint64_t address) const {
  for (size_t index = mappings_.size(); index-- > 0;) {
    if (mappings_[index].range.holds(address)) return &mappings_[index];
  }
  return nullptr;
}

std::string_view CodeImage::data_at(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) return {};
  return mapping->bytes.substr(std::min<uint64_t>(address - mapping->range.start, mapping->bytes.size()));
}

std::string_view CodeImage::code_at(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr && (mapping->flags & PF_X) != 0 ? data_at(address) : std::string_view();
}

uint64_t CodeImage::code_size() const {
  uint64_t size = 0;
  for (const Mapping& mapping : mappings_) size += (mapping.flags & PF_X) != 0 ? mapping.bytes.size() : 0;
  if (function_count() == 0) return size;
  // Constants and tables may share the segment, before and after the functions.
  return std::min(size, function(function_count() - 1).end - function_start(0));
}

std::optional<uint64_t> CodeImage::word_at(uint64_t address) const {
  if (mapping_at(address) == nullptr) return std::nullopt;
  uint64_t word = 0;
  data_at(address).copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

bool CodeImage::is_writable(uint64_t address) const {
  const Mapping* mapping = mapping_at(address);
  return mapping != nullptr && (mapping->flags & PF_W) != 0 && !read_only_after_relocation_.holds(address);
}

Relocation CodeImage::classify(const Elf64_Rela& record) const {
  using enum Relocation::Kind;
  const bool x86 = family_ == Family::kX86;
  const uint32_t type = ELF64_R_TYPE(record.r_info);
  const auto is = [&](uint32_t on_x86, uint32_t on_arm) { return type == (x86 ? on_x86 : on_arm); };
  const Relocation::Kind kind = is(R_X86_64_RELATIVE, R_AARCH64_RELATIVE)     ? kRelative
                                : is(R_X86_64_64, R_AARCH64_ABS64)            ? kAddress
                                : is(R_X86_64_GLOB_DAT, R_AARCH64_GLOB_DAT)   ? kTableSlot
                                : is(R_X86_64_JUMP_SLOT, R_AARCH64_JUMP_SLOT) ? kTableSlot
                                : is(R_X86_64_IRELATIVE, R_AARCH64_IRELATIVE) ? kIndirect
                                                                              : kOther;
  return {kind, static_cast<uint32_t>(ELF64_R_SYM(record.r_info)), static_cast<uint64_t>(record.r_addend)};
}

void CodeImage::index_relocations() const {
  if (std::exchange(is_indexed_, true)) return;
  const size_t count = relocations_.size() / sizeof(Elf64_Rela);
  for (uint64_t previous = 0; ordered_count_ < count; ++ordered_count_) {
    const Elf64_Rela record = record_at(relocations_, ordered_count_);
    if (record.r_offset < previous || ELF64_R_SYM(record.r_info) != 0 ||
        classify(record).kind != Relocation::Kind::kRelative) {
      break;
    }
    previous = record.r_offset;
  }
  for (size_t index = ordered_count_; index < count; ++index)
    other_relocations_.push_back(record_at(relocations_, index));
  for (size_t index = 0; index < plt_relocations_.size() / sizeof(Elf64_Rela); ++index)
    other_relocations_.push_back(record_at(plt_relocations_, index));
  std::ranges::stable_sort(other_relocations_, {}, &Elf64_Rela::r_offset);

  // DT_RELR: an address, then bitmaps of the 63 words that follow.
  const ByteReader packed(packed_relocations_, "the packed relocations");
  uint64_t next = 0;
  for (uint64_t at = 0; packed.holds(at, 8) && packed_addresses_.size() < bytes_.size() / 8; at += 8) {
    const uint64_t entry = packed.u64(at);
    if (entry % 2 == 0) packed_addresses_.push_back(entry);
    for (uint64_t bits = entry % 2 == 0 ? 0 : entry >> 1; bits != 0; bits &= bits - 1)
      packed_addresses_.push_back(next + uint64_t{8} * std::countr_zero(bits));
    next = entry % 2 == 0 ? entry + 8 : next + uint64_t{8} * 63;
  }
  std::ranges::sort(packed_addresses_);
}

std::optional<Relocation> CodeImage::relocation_at(uint64_t address) const {
  index_relocations();
  const auto other = std::ranges::lower_bound(other_relocations_, address, {}, &Elf64_Rela::r_offset);
  if (other != other_relocations_.end() && other->r_offset == address) return classify(*other);
  const size_t index = count_before(
      ordered_count_, [&](size_t each) { return record_at(relocations_, each).r_offset < address; });
  if (index < ordered_count_ && record_at(relocations_, index).r_offset == address)
    return classify(record_at(relocations_, index));
  if (std::ranges::binary_search(packed_addresses_, address))
    return Relocation{Relocation::Kind::kRelative, 0, word_at(address).value_or(0)};
  return std::nullopt;
}

bool CodeImage::is_pointed_to(uint64_t address) const {
  index_relocations();
  for (size_t index = 0; index < relocations_.size() / sizeof(Elf64_Rela); ++index) {
    if (static_cast<uint64_t>(record_at(relocations_, index).r_addend) == address) return true;
  }
  return std::ranges::any_of(packed_addresses_, [&](uint64_t place) { return word_at(place) == address; });
}

std::vector<Relocation> CodeImage::symbolic_relocations() const {
  index_relocations();
  std::vector<Relocation> found;
  for (const Elf64_Rela& record : other_relocations_) {
    if (const Relocation relocation = classify(record); relocation.kind != Relocation::Kind::kRelative)
      found.push_back(relocation);
  }
  return found;
}

DynamicSymbol CodeImage::symbol(uint32_t index) const {
  const auto record = ByteReader(symbols_, "the symbol table").copy<Elf64_Sym>(index * sizeof(Elf64_Sym));
  return {.name = ByteReader(strings_, "the string table").string(record.st_name),
          .address = record.st_value,
          .is_defined = record.st_shndx != SHN_UNDEF,
          .is_weak = ELF64_ST_BIND(record.st_info) == STB_WEAK,
          .is_function = ELF64_ST_TYPE(record.st_info) == STT_FUNC,
          .is_indirect = ELF64_ST_TYPE(record.st_info) == STT_GNU_IFUNC,
          .binds_locally = ELF64_ST_BIND(record.st_info) == STB_LOCAL ||
                           ELF64_ST_VISIBILITY(record.st_other) != STV_DEFAULT};
}

std::optional<DynamicSymbol> CodeImage::find_export(std::string_view name) const {
  const Export* found = file_.facts->exports.find(name, symbol_hash(name), [](const Export& each) {
    return !each.hidden_version && each.kind != Export::Kind::kPltStub;
  });
  return found != nullptr ? std::optional(symbol(found->index)) : std::nullopt;
}

uint64_t CodeImage::function_start(size_t index) const {
  return function_table_base_ +
         static_cast<int32_t>(ByteReader(function_table_, ".eh_frame_hdr").u32(8 * index));
}

Range CodeImage::function(size_t index) const {
  const auto distance = static_cast<int32_t>(ByteReader(function_table_, ".eh_frame_hdr").u32(8 * index + 4));
  // A record holds its length, its CIE, the function's start and the function's size.
  const ByteReader record(data_at(function_table_base_ + distance), ".eh_frame");
  const uint64_t start = function_start(index);
  uint64_t size = record.holds(12, 4) ? std::min<uint64_t>(record.u32(12), code_at(start).size()) : 0;
  if (index + 1 < function_count())
    size = function_start(index + 1) < start ? 0 : std::min(size, function_start(index + 1) - start);
  return {start, start + size};
}

bool CodeImage::may_catch_at(uint64_t address) const {
  if (!function_around(address)) return true;
  const auto distance = static_cast<int32_t>(
      ByteReader(function_table_, ".eh_frame_hdr").u32(8 * functions_up_to(address) - 4));
  const uint64_t start = function_table_base_ + distance;
  // After the function's size comes the length of the record's own data: the distance to its handlers' table.
  const ByteReader record(data_at(start), ".eh_frame");
  constexpr uint64_t kLengthAt = 16;
  if (record.holds(kLengthAt, 1) && record.u8(kLengthAt) == 0) return false;
  if (!record.holds(kLengthAt, 5) || record.u8(kLengthAt) != 4) return true;
  const auto to_table = static_cast<int32_t>(record.u32(kLengthAt + 1));
  // A table that only runs destructors omits both the base of its landing pads and its list of types.
  return to_table != 0 && !data_at(start + kLengthAt + 1 + to_table).starts_with("\xff\xff");
}

size_t CodeImage::functions_up_to(uint64_t address) const {
  return count_before(function_count(), [&](size_t index) { return function_start(index) <= address; });
}

std::optional<Range> CodeImage::function_around(uint64_t address) const {
  const size_t count = functions_up_to(address);
  if (count == 0 || !function(count - 1).holds(address)) return std::nullopt;
  return function(count - 1);
}

std::optional<uint64_t> CodeImage::next_function(uint64_t address) const {
  const size_t count = functions_up_to(address);
  return count < function_count() ? std::optional(function_start(count)) : std::nullopt;
}

}  // namespace hostfit::isa
