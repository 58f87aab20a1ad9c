#include "imports/library_versions.h"

#include <algorithm>

#include "base/search.h"
#include "base/text.h"

namespace hostfit {
namespace {

// The one C string that starts with `start` and passes the test.
std::string only_string(std::string_view bytes, std::string_view start,
                        bool (*is_version)(std::string_view)) {
  constexpr size_t kLongest = 48;
  std::string_view found;
  for (size_t at = 0; (at = find_bytes(bytes, start, at)) != std::string_view::npos; at += start.size()) {
    const std::string_view text = cut(bytes.substr(at, kLongest), std::string_view("\0", 1)).first;
    if (text == found || !is_version(text)) continue;
    if (!found.empty()) return "";
    found = text;
    at += text.size() - start.size();
  }
  return std::string(found);
}

}  // namespace

std::string sqlite_version_in(std::string_view library) {
  return only_string(library, "3.", [](std::string_view text) {
    return std::ranges::count(text, '.') >= 2 && is_digit(text.back()) && !has_text(text, "..") &&
           text.find_first_not_of("0123456789.") == std::string_view::npos;
  });
}

std::string openssl_version_in(std::string_view library) {
  return only_string(library, "OpenSSL ", [](std::string_view text) {
    const auto parts = words(text, " ");
    constexpr size_t kNameVersionAndDate = 5;
    return parts.size() >= kNameVersionAndDate && is_digit(parts[1].front()) &&
           std::ranges::count(parts[1], '.') == 2 && std::ranges::all_of(parts.back(), is_digit);
  });
}

}  // namespace hostfit
