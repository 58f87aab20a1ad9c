#include "elf/elf_image.h"

#include <llvm/Object/ELF.h>

#include <cstring>
#include <ranges>

#include "base/error.h"

namespace hostfit {
namespace {

namespace elf = llvm::ELF;

constexpr uint32_t kX86IsaNeeded = 0xc0008002;

// Whether e_ehsize and e_phentsize are right for that class and byte order.
bool has_header_sizes(std::string_view bytes, bool wide, bool big_endian) {
  const ByteReader header(bytes, "the file", big_endian ? std::endian::big : std::endian::little);
  const uint64_t at = wide ? offsetof(elf::Elf64_Ehdr, e_ehsize) : offsetof(elf::Elf32_Ehdr, e_ehsize);
  return header.holds(at, 4) &&
         header.u16(at) == (wide ? sizeof(elf::Elf64_Ehdr) : sizeof(elf::Elf32_Ehdr)) &&
         header.u16(at + 2) == (wide ? sizeof(elf::Elf64_Phdr) : sizeof(elf::Elf32_Phdr));
}

// Loaders never read section headers, so damage there is no fault.
template <typename ElfType>
Strings read_compilers(const llvm::object::ELFFile<ElfType>& file, std::string_view bytes) {
  const auto ignored = [](auto& expected) {
    if (expected) return false;
    llvm::consumeError(expected.takeError());
    return true;
  };
  auto sections = file.sections();
  if (ignored(sections)) return {};
  auto names = file.getSectionStringTable(*sections);
  if (ignored(names)) return {};

  Strings compilers;
  constexpr size_t kLongestComment = 16384;
  for (const auto& section : *sections) {
    if (!std::string_view(names->substr(section.sh_name)).starts_with(std::string_view(".comment\0", 9)) ||
        section.sh_offset > bytes.size()) {
      continue;
    }
    const std::string_view text =
        bytes.substr(section.sh_offset, std::min<size_t>(section.sh_size, kLongestComment));
    for (const std::string_view line : words(text, std::string_view("\0", 1)))
      add_once(compilers, trim(line));
    break;
  }
  return compilers;
}

}  // namespace

ElfImage::ElfImage(std::string_view bytes, ObjectFacts& facts) : bytes_(bytes) {
  const ByteReader ident(bytes, "the file");
  const uint8_t file_class = ident.u8(elf::EI_CLASS);
  const uint8_t encoding = ident.u8(elf::EI_DATA);
  if (file_class != elf::ELFCLASS32 && file_class != elf::ELFCLASS64) fail("its ELF class is {}", file_class);
  if (encoding != elf::ELFDATA2LSB && encoding != elf::ELFDATA2MSB) fail("its byte order is {}", encoding);
  // musl never looks at those two bytes. Where the header's own sizes contradict them, the sizes are right.
  is_64_bit_ = file_class == elf::ELFCLASS64;
  bool big = encoding == elf::ELFDATA2MSB;
  if (!has_header_sizes(bytes, is_64_bit_, big)) {
    if (has_header_sizes(bytes, !is_64_bit_, big)) {
      is_64_bit_ = !is_64_bit_;
    } else if (has_header_sizes(bytes, is_64_bit_, !big)) {
      big = !big;
    }
  }
  order_ = big ? std::endian::big : std::endian::little;
  if (is_64_bit_) {
    big ? read_headers<llvm::object::ELF64BE>(facts) : read_headers<llvm::object::ELF64LE>(facts);
  } else {
    big ? read_headers<llvm::object::ELF32BE>(facts) : read_headers<llvm::object::ELF32LE>(facts);
  }
}

template <typename ElfType>
void ElfImage::read_headers(ObjectFacts& facts) {
  using ProgramHeader = typename ElfType::Phdr;
  const ByteReader reader(bytes_, "the file");
  const auto header = reader.copy<typename ElfType::Ehdr>(0);
  facts.machine = header.e_machine;
  facts.architecture = find_architecture(facts.machine, is_64_bit_, order_ == std::endian::big);
  facts.is_fixed_executable = header.e_type == elf::ET_EXEC;
  facts.is_shared = header.e_type == elf::ET_DYN;
  facts.has_entry_point = header.e_entry != 0;

  // Not ELFFile::program_headers, which hands out records at whatever alignment the file names.
  facts.program_headers_cut = !reader.holds(header.e_phoff, uint64_t{header.e_phnum} * sizeof(ProgramHeader));
  if (facts.program_headers_cut) fail("it ends inside its program headers");
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto entry = reader.copy<ProgramHeader>(header.e_phoff + index * sizeof(ProgramHeader));
    read_segment(entry.p_type, entry.p_flags,
                 {entry.p_offset, entry.p_vaddr, entry.p_filesz, entry.p_memsz, entry.p_align}, facts);
  }

  if (reinterpret_cast<uintptr_t>(bytes_.data()) % alignof(typename ElfType::Shdr) == 0) {
    // The header has been copied whole, so `create` cannot fail.
    facts.compilers = read_compilers(llvm::cantFail(llvm::object::ELFFile<ElfType>::create(bytes_)), bytes_);
  }
}

void ElfImage::read_segment(uint32_t type, uint32_t flags, const Segment& segment, ObjectFacts& facts) {
  switch (type) {
    case elf::PT_LOAD:
      facts.loads.push_back(segment);
      mappings_.push_back({segment.address, contents(segment), flags});
      break;
    case elf::PT_DYNAMIC: facts.dynamic = segment; break;
    case elf::PT_TLS:
      if (segment.memory_size != 0) facts.tls = segment;
      break;
    case elf::PT_GNU_STACK: facts.executable_stack = (flags & elf::PF_X) != 0; break;
    case elf::PT_INTERP: facts.interpreter = cut(contents(segment), std::string_view("\0", 1)).first; break;
    case elf::PT_NOTE:
    case elf::PT_GNU_PROPERTY: read_notes(segment, facts); break;
    default: break;
  }
}

// Like the loader, stops quietly at the first note that does not fit.
void ElfImage::read_notes(const Segment& segment, ObjectFacts& facts) const {
  constexpr uint64_t kLongestNotes = 65536;
  const ByteReader notes(contents(segment).substr(0, kLongestNotes), "a note segment", order_);
  const uint64_t alignment = segment.alignment == 8 ? 8 : 4;
  for (uint64_t at = 0; notes.holds(at, 12);) {
    const uint64_t body_at = round_up(at + 12 + notes.u32(at), alignment);
    const uint64_t body_size = notes.u32(at + 4);
    if (!notes.holds(body_at, body_size)) return;
    const ByteReader body(notes.slice(body_at, body_size), "a note", order_);
    const bool from_gnu = notes.slice(at + 12, notes.u32(at)) == std::string_view("GNU\0", 4);
    const uint32_t type = notes.u32(at + 8);

    if (from_gnu && type == elf::NT_GNU_ABI_TAG && body_size >= 16 && !facts.abi_tag) {
      facts.abi_tag = {body.u32(0), body.u32(4), body.u32(8), body.u32(12)};
    }
    const bool x86 = facts.machine == elf::EM_X86_64 || facts.machine == elf::EM_386;
    if (from_gnu && type == elf::NT_GNU_PROPERTY_TYPE_0 && x86 && alignment == word_size()) {
      for (uint64_t item = 0; body.holds(item, 12); item += 8 + round_up(body.u32(item + 4), word_size())) {
        if (body.u32(item) == kX86IsaNeeded) facts.isa_needed = body.u32(item + 8);
      }
    }
    at = round_up(body_at + body_size, alignment);
  }
}

// As much of the segment as the file holds.
std::string_view ElfImage::contents(const Segment& segment) const {
  return segment.offset > bytes_.size() ? std::string_view()
                                        : bytes_.substr(segment.offset, segment.file_size);
}

const ElfImage::Mapping* ElfImage::mapping_of(uint64_t address) const {
  // A later mapping replaces an earlier one.
  for (const Mapping& mapping : std::views::reverse(mappings_)) {
    if (address >= mapping.address && address - mapping.address < mapping.bytes.size()) return &mapping;
  }
  return nullptr;
}

bool ElfImage::holds(uint64_t address) const { return mapping_of(address) != nullptr; }

ByteReader ElfImage::at(uint64_t address, const char* what) const {
  const Mapping* mapping = mapping_of(address);
  if (mapping == nullptr) fail("{} at address {:#x} is not in the file", what, address);
  // patchelf leaves tables that run on into the next segment, where both the file and memory continue.
  const size_t start = mapping->bytes.data() - bytes_.data();
  size_t end = start + mapping->bytes.size();
  for (const Mapping& next : std::span(mapping + 1, mappings_.data() + mappings_.size())) {
    const uint64_t offset = next.bytes.empty() ? 0 : next.bytes.data() - bytes_.data();
    if (offset > round_up(end, 4096) || next.address - offset != mapping->address - start) break;
    end = std::max<size_t>(end, offset + next.bytes.size());
  }
  return {bytes_.substr(start, end - start).substr(address - mapping->address), what, order_};
}

std::vector<std::string_view> ElfImage::segments() const {
  std::vector<std::string_view> all;
  all.reserve(mappings_.size());
  for (const Mapping& mapping : mappings_) all.push_back(mapping.bytes);
  return all;
}

std::vector<std::string_view> ElfImage::constant_data() const {
  // With separate code, constants follow the executable segment; without it, they share that segment.
  std::vector<std::string_view> segments;
  for (size_t index = 0; index < mappings_.size(); ++index) {
    const bool only_code = (mappings_[index].flags & elf::PF_X) != 0 && index > 0 &&
                           index + 1 < mappings_.size() && mappings_[index + 1].flags == elf::PF_R;
    if (!only_code && !mappings_[index].bytes.empty() && (mappings_[index].flags & elf::PF_W) == 0)
      segments.push_back(mappings_[index].bytes);
  }
  return segments;
}

}  // namespace hostfit
