#include "elf/notes.h"

#include "elf/llvm_records.h"

namespace hostfit {

// Not ELFFile::notes, which takes no PT_GNU_PROPERTY, and in LLVM 14 knows only an alignment of 4.
std::vector<ElfNote> read_notes(std::string_view segment, uint64_t alignment, ElfFormat format) {
  constexpr uint64_t kLongestNotes = 65536;
  const ByteReader bytes(segment.substr(0, kLongestNotes), "a note segment");
  return with_elf_type(format, [&]<typename ElfType>(ElfType) {
    using Nhdr = ElfType::Nhdr;
    std::vector<ElfNote> notes;
    for (uint64_t at = 0; bytes.holds(at, sizeof(Nhdr));) {
      const auto header = bytes.copy<Nhdr>(at);
      const uint64_t description_at = round_up(at + sizeof header + header.n_namesz, alignment);
      if (!bytes.holds(description_at, header.n_descsz)) break;
      notes.push_back({bytes.slice(at + sizeof header, header.n_namesz), header.n_type,
                       bytes.slice(description_at, header.n_descsz)});
      at = round_up(description_at + header.n_descsz, alignment);
    }
    return notes;
  });
}

}  // namespace hostfit
