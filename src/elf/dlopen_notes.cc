#include "elf/dlopen_notes.h"

#include <nlohmann/json.hpp>

#include "elf/elf_image.h"
#include "elf/llvm_records.h"
#include "elf/notes.h"

namespace hostfit {
namespace {

constexpr uint32_t kDlopenNoteType = 0x407c0c0a;
constexpr size_t kLongestDlopenNote = 4096, kMostDlopenNotes = 64, kMostSonames = 8;

DlopenNote dlopen_note_from(const nlohmann::json& entry) {
  const auto priority = entry.find("priority");
  DlopenNote note{.is_only_suggested = priority != entry.end() && *priority == "suggested"};
  const auto sonames = entry.find("soname");
  if (sonames == entry.end() || !sonames->is_array()) return note;
  for (const nlohmann::json& soname : *sonames) {
    if (soname.is_string() && !soname.get_ref<const std::string&>().empty() &&
        note.sonames.size() < kMostSonames)
      note.sonames.push_back(soname.get<std::string>());
  }
  return note;
}

}  // namespace

std::vector<DlopenNote> read_dlopen_notes(std::string_view file) {
  const ElfImage image(file);
  std::vector<DlopenNote> notes;
  size_t parsed = 0;
  for (const ProgramHeader& header : image.program_headers()) {
    if (header.type != elf::PT_NOTE || header.segment.alignment == 8) continue;
    if (++parsed > kMostDlopenNotes) break;
    for (const ElfNote& note : read_notes(image.contents(header.segment), 4, image.format())) {
      if (note.type != kDlopenNoteType || note.owner != std::string_view("FDO\0", 4) ||
          note.description.size() > kLongestDlopenNote || ++parsed > kMostDlopenNotes)
        continue;
      const std::string_view text = note.description.substr(0, note.description.find('\0'));
      for (const nlohmann::json& entry : nlohmann::json::parse(text, nullptr, false)) {
        DlopenNote read = dlopen_note_from(entry);
        if (!read.sonames.empty() && notes.size() < kMostDlopenNotes) notes.push_back(std::move(read));
      }
    }
  }
  return notes;
}

}  // namespace hostfit
