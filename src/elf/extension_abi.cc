#include "elf/extension_abi.h"

#include "base/error.h"
#include "elf/dynamic_tables.h"
#include "elf/llvm_records.h"

namespace hostfit {

// A PyModuleDef starts with an object's head, three empty words and the name. With the GIL that head is a
// count and an empty type. Without it, the word before the type is empty too, and the count lies further up.
bool has_gil_layout(std::string_view bytes, std::string_view module) {
  constexpr uint64_t kNameOffset = 40;
  try {
    const ElfImage image(bytes);
    const auto dynamic = image.find_segment(elf::PT_DYNAMIC);
    if (!dynamic || !image.format().is_64_bit) return false;
    const DynamicSection section(image, dynamic->address);
    const auto records = section.table(elf::DT_RELA, "the relocations");
    if (!records) return false;
    const RelocationTable table(records->slice(0, section.value(elf::DT_RELASZ).value_or(0)), image.format(),
                                RelocationTable::Kind::kRela);
    const std::string ending = std::string(module) + '\0';
    for (size_t index = 0; index < table.size(); ++index) {
      const ElfRelocation pointer = table[index];
      if (pointer.symbol != 0 || !image.holds(pointer.addend) || !image.holds(pointer.address - kNameOffset))
        continue;
      const ByteReader head = image.at(pointer.address - kNameOffset, "a module's definition");
      if (!head.holds(0, kNameOffset) ||
          head.slice(8, kNameOffset - 8).find_first_not_of('\0') != std::string_view::npos)
        continue;
      // One, or the marks of an immortal object in Python 3.12 and 3.14.
      if (const auto count = static_cast<uint32_t>(head.u64(0));
          count != 1 && count != UINT32_MAX && count != 0xc000'0000)
        continue;
      const ByteReader name = image.at(pointer.addend, "a module's name");
      constexpr size_t kLongestName = 256;
      const std::string_view text = name.slice(0, std::min(name.size(), kLongestName));
      if (text.substr(0, text.find('\0') + 1).ends_with(ending)) return true;
    }
  } catch (const Error&) {
    return false;
  }
  return false;
}

}  // namespace hostfit
