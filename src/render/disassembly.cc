#include "render/disassembly.h"

#include <fmt/format.h>

namespace hostfit {

Strings disassembly_lines(const std::vector<DisassemblyLine>& lines) {
  size_t address_width = 0, bytes_width = 0;
  for (const DisassemblyLine& line : lines) {
    address_width = std::max(address_width, fmt::formatted_size("{:#x}", line.address));
    bytes_width = std::max(bytes_width, line.bytes.size());
  }
  Strings texts;
  for (const DisassemblyLine& line : lines) {
    texts.push_back(fmt::format("{} {:#{}x}  {:{}}  {}", line.is_at_fault ? "→" : " ", line.address,
                                address_width, line.bytes, bytes_width, line.text));
  }
  return texts;
}

void write_disassembly(std::string_view label, const std::vector<DisassemblyLine>& lines, Page& page) {
  if (!page.verbose()) return;
  for (const std::string& text : disassembly_lines(lines))
    page.verbatim_field(std::exchange(label, ""), text);
}

}  // namespace hostfit
