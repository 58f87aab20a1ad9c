#include "base/encoding.h"

#include <iconv.h>

#include <cstdint>

namespace hostfit {

std::optional<std::string> to_utf8(std::string_view text, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string input(text);
  std::string output(4 * text.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  size_t left = input.size();
  size_t room = output.size();
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  output.resize(output.size() - room);
  return left == 0 ? std::optional(output) : std::nullopt;
}

std::string without_byte_order_mark(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return to_utf8(text, "UTF-16").value_or(std::string(text));
  return std::string(text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

}  // namespace hostfit
