#include "elf/header_facts.h"

#include "elf/llvm_records.h"
#include "elf/notes.h"
#include "elf/sections.h"

namespace hostfit {
namespace {

void read_note_facts(const ElfImage& image, const Segment& segment, ObjectFacts& facts) {
  const ElfFormat format = image.format();
  const uint64_t alignment = segment.alignment == 8 ? 8 : 4;
  const bool x86 = facts.machine == elf::EM_X86_64 || facts.machine == elf::EM_386;
  for (const ElfNote& note : read_notes(image.contents(segment), alignment, format)) {
    if (note.owner != std::string_view("GNU\0", 4)) continue;
    const ByteReader body(note.description, "a note", format.order);
    if (note.type == elf::NT_GNU_ABI_TAG && body.size() >= 16 && !facts.abi_tag)
      facts.abi_tag = {body.u32(0), body.u32(4), body.u32(8), body.u32(12)};
    if (note.type != elf::NT_GNU_PROPERTY_TYPE_0 || !x86 || alignment != format.word_size()) continue;
    // A property is its type, the size of its data, and the data.
    for (uint64_t at = 0; body.holds(at, 12); at += 8 + round_up(body.u32(at + 4), alignment)) {
      if (body.u32(at) == elf::GNU_PROPERTY_X86_ISA_1_NEEDED) facts.isa_needed = body.u32(at + 8);
    }
  }
}

void read_segment_facts(const ElfImage& image, ObjectFacts& facts) {
  for (const auto& [type, flags, segment] : image.program_headers()) {
    switch (type) {
      case elf::PT_LOAD: facts.loads.push_back(segment); break;
      case elf::PT_DYNAMIC: facts.dynamic = segment; break;
      case elf::PT_TLS:
        if (segment.memory_size != 0) facts.tls = segment;
        break;
      case elf::PT_GNU_STACK: facts.executable_stack = (flags & elf::PF_X) != 0; break;
      case elf::PT_INTERP:
        facts.interpreter = cut(image.contents(segment), std::string_view("\0", 1)).first;
        break;
      case elf::PT_NOTE:
      case elf::PT_GNU_PROPERTY: read_note_facts(image, segment, facts); break;
      default: break;
    }
  }
}

Strings read_compilers(const ElfImage& image) {
  constexpr uint64_t kLongestComment = 16384;
  const ElfSections sections(image.bytes(), image.format());
  const ElfSection* comment = sections.is_well_formed() ? sections.named(".comment") : nullptr;
  if (comment == nullptr) return {};
  const std::string_view text =
      image.contents({.offset = comment->offset, .file_size = std::min(comment->size, kLongestComment)});
  Strings compilers;
  for (const std::string_view line : words(text, std::string_view("\0", 1))) add_once(compilers, trim(line));
  return compilers;
}

}  // namespace

ElfImage read_header_facts(std::string_view bytes, ObjectFacts& facts) {
  const ElfHeader header = read_elf_header(bytes);
  facts.machine = header.machine;
  facts.architecture =
      find_architecture(header.machine, header.format.is_64_bit, header.format.order == std::endian::big);
  facts.is_fixed_executable = header.type == elf::ET_EXEC;
  facts.is_shared = header.type == elf::ET_DYN;
  facts.has_entry_point = header.entry_point != 0;
  facts.program_headers_cut = !holds_program_headers(bytes, header);

  ElfImage image(bytes);
  read_segment_facts(image, facts);
  facts.compilers = read_compilers(image);
  return image;
}

}  // namespace hostfit
