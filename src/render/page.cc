#include "render/page.h"

#include <fmt/format.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include <array>

#include "render/wording.h"

namespace hostfit {
namespace {

// C0 and C1 controls, the marks that reorder or break lines, and the two code points that XML forbids.
bool is_control(uint32_t point) {
  return point < 0x20 || (point >= 0x7f && point < 0xa0) || (point >= 0x2028 && point <= 0x202e) ||
         (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* start = reinterpret_cast<const llvm::UTF8*>(&text.front());
    const llvm::UTF8* next = start;
    llvm::UTF32 point = 0;
    const bool valid = llvm::convertUTF8Sequence(&next, start + text.size(), &point,
                                                 llvm::strictConversion) == llvm::conversionOK;
    // CI systems take ##[...] and ##vso[...] anywhere in a log for commands.
    const bool plain = valid && !is_control(point) && (point != '#' || !result.ends_with('#'));
    const size_t length = plain ? next - start : 1;
    result += plain ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", *start);
    text.remove_prefix(length);
  }
  return result;
}

size_t columns_of(std::string_view text) {
  const std::string shown = printable(text);
  const int columns = llvm::sys::unicode::columnWidthUTF8(shown);
  // LLVM has no width for a character that is newer than its tables.
  return columns < 0 ? shown.size() : static_cast<size_t>(columns);
}

std::string padded(std::string_view text, size_t columns) {
  return std::string(text).append(columns - std::min(columns, columns_of(text)), ' ');
}

void Page::append(std::string_view text, Style style) {
  // GitHub Actions takes a line that starts with :: for a command, however it is indented.
  const size_t indent = text.find_first_not_of(' ');
  if (trim(text).starts_with("::") && trim(std::string_view(text_).substr(text_.rfind('\n') + 1)).empty()) {
    text_.append(indent, ' ').append("\\x3a");
    text.remove_prefix(indent + 1);
  }
  constexpr std::array kCodes = {"", "1", "2", "1;31", "1;33", "1;32"};
  const bool styled = options_.color && style != Style::kPlain;
  text_ += styled ? fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(style)), printable(text))
                  : printable(text);
}

void Page::paragraph(std::string_view lead, Style style, std::string_view text,
                     std::optional<size_t> indent) {
  append(lead, style);
  size_t column = columns_of(lead);
  const size_t margin = indent.value_or(column);
  bool first = true;
  for (const std::string_view word : words(text, " ")) {
    if (!std::exchange(first, false)) {
      const bool fits = column + 1 + columns_of(word) <= options_.width;
      text_ += fits ? " " : "\n" + std::string(margin, ' ');
      column = fits ? column + 1 : margin;
    }
    append(word, Style::kPlain);
    column += columns_of(word);
  }
  text_ += '\n';
}

void Page::field(std::string_view label, std::string_view text) {
  if (!text.empty())
    paragraph(fmt::format("{:{}}{:{}} ", "", indent_, label, label_width_ - 1), Style::kDim, text);
}

void Page::verbatim_field(std::string_view label, std::string_view text) {
  append(fmt::format("{:{}}{:{}} ", "", indent_, label, label_width_ - 1), Style::kDim);
  line(text);
}

void Page::line(std::string_view text, Style style) {
  append(text, style);
  text_ += '\n';
}

void Page::blank() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string Page::some(const Strings& items, size_t most) const {
  return shortened(items, most, options_.verbose);
}

std::string Page::finish() {
  if (text_.ends_with("\n\n")) text_.pop_back();
  return std::move(text_);
}

}  // namespace hostfit
