#include "render/page.h"

#include <fmt/format.h>
#include <llvm/Support/ConvertUTF.h>

#include <array>

namespace hostfit {
namespace {

size_t columns_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const llvm::UTF8*>(&text.front());
    const bool valid = llvm::isLegalUTF8Sequence(bytes, bytes + text.size()) != 0;
    // C0 and C1 controls, and DEL.
    const bool control =
        bytes[0] < 0x20 || bytes[0] == 0x7f || (valid && bytes[0] == 0xc2 && bytes[1] < 0xa0);
    const size_t length = valid && !control ? llvm::getNumBytesForUTF8(bytes[0]) : 1;
    result += valid && !control ? std::string(text.substr(0, length)) : fmt::format("\\x{:02x}", bytes[0]);
    text.remove_prefix(length);
  }
  return result;
}

void Page::append(std::string_view text, Style style) {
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

void Page::line(std::string_view text, Style style) {
  append(text, style);
  text_ += '\n';
}

void Page::blank() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string Page::some(const Strings& items, size_t most) const {
  return options_.verbose || items.size() <= most + 1 ? join(items, ", ") : list_in_words(items, most);
}

std::string Page::finish() {
  if (text_.ends_with("\n\n")) text_.pop_back();
  return std::move(text_);
}

}  // namespace hostfit
