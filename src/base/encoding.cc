#include "base/encoding.h"

#include <iconv.h>
#include <llvm/Support/ConvertUTF.h>

#include <cstdint>
#include <cstring>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"

namespace hostfit {

bool is_utf8(std::string_view text) {
  const auto* at = reinterpret_cast<const llvm::UTF8*>(text.data());
  for (const auto* const end = at + text.size(); at != end; at += llvm::getNumBytesForUTF8(*at)) {
    // Nearly all text is ASCII, which can be passed over eight bytes at a time.
    for (uint64_t word = 0; end - at > 8; at += 8) {
      std::memcpy(&word, at, sizeof word);
      if ((word & 0x8080808080808080) != 0) break;
    }
    if (llvm::isLegalUTF8Sequence(at, end) == 0) return false;
  }
  return true;
}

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

std::string read_text_file(const std::string& path) {
  const Bytes bytes = Bytes::of_file(path);
  if (bytes.size() > limits::kTextBytes) fail("it has over {} MiB", limits::kTextBytes >> 20);
  return without_byte_order_mark(bytes.view());
}

}  // namespace hostfit
