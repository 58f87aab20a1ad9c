#include "python/syntax/encoding.h"

#include "base/encoding.h"
#include "base/text.h"

namespace hostfit::python {
namespace {

std::string declared_encoding(std::string_view source) {
  const auto [first, rest] = cut(source, "\n");
  for (const std::string_view line : {trim(first), trim(cut(rest, "\n").first)}) {
    if (!line.empty() && !line.starts_with('#')) break;
    for (const char* mark : {"coding:", "coding="}) {
      const std::string name = lower_case(trim(cut(line, mark).second));
      if (!name.empty())
        return name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_."));
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> decode_declared_encoding(std::string_view source) {
  const std::string name = declared_encoding(source);
  if (name.empty() || name.starts_with("utf")) return std::nullopt;
  // Python says latin-1 and euc_jp, and iconv latin1 and euc-jp.
  const std::string bare = replace_all(replace_all(name, "_", ""), "-", "");
  // Shift JIS proper has a yen sign where Python keeps the backslash.
  if (bare == "shiftjis" || bare == "sjis") return to_utf8(source, "cp932");
  for (const std::string& alias : {replace_all(name, "_", "-"), bare}) {
    if (auto decoded = to_utf8(source, alias)) return decoded;
  }
  return std::nullopt;
}

}  // namespace hostfit::python
