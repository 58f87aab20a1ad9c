#include "elf/library_versions.h"

#include <algorithm>

#include "base/search.h"
#include "base/text.h"
#include "model/python_abi.h"

namespace hostfit {
namespace {

// The one C string that starts with `start` and passes the test.
std::string only_string(const ElfImage& image, std::string_view start, bool (*is_version)(std::string_view)) {
  constexpr size_t kLongest = 48;
  // A far larger file only has the library linked in.
  constexpr size_t kLargestSegment = size_t{8} << 20;
  std::string_view found;
  for (const std::string_view bytes : image.constant_data()) {
    if (bytes.size() > kLargestSegment) return "";
    for (size_t at = 0; (at = find_bytes(bytes, start, at)) != std::string_view::npos; at += start.size()) {
      const std::string_view text = cut(bytes.substr(at, kLongest), std::string_view("\0", 1)).first;
      if (text == found || !is_version(text)) continue;
      if (!found.empty()) return "";
      found = text;
      at += text.size() - start.size();
    }
  }
  return std::string(found);
}

bool is_sqlite_version(std::string_view text) {
  return std::ranges::count(text, '.') >= 2 && is_digit(text.back()) && !has_text(text, "..") &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool is_openssl_version(std::string_view text) {
  const auto parts = words(text, " ");
  constexpr size_t kNameVersionAndDate = 5;
  return parts.size() >= kNameVersionAndDate && is_digit(parts[1].front()) &&
         std::ranges::count(parts[1], '.') == 2 && std::ranges::all_of(parts.back(), is_digit);
}

}  // namespace

std::string reported_version(const ElfImage& image, const ExportTable& exports) {
  if (exports.has("sqlite3_libversion")) return only_string(image, "3.", is_sqlite_version);
  return exports.has("OpenSSL_version") || exports.has("SSLeay_version")
             ? only_string(image, "OpenSSL ", is_openssl_version)
             : "";
}

std::string python_release(const ElfImage& image, std::string_view extension_suffix) {
  const auto version = python_version_after(".cpython-3", extension_suffix);
  const auto is_release = [](std::string_view text) {
    return patch_in(text) && text.find_first_not_of("0123456789.abrc+") == std::string_view::npos;
  };
  return version ? only_string(image, "3." + std::to_string(version->minor) + ".", is_release) : "";
}

}  // namespace hostfit
