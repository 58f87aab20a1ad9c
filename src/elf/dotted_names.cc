#include "elf/dotted_names.h"

#include "base/error.h"
#include "base/search.h"

namespace hostfit {
namespace {

constexpr size_t kLongestDottedName = 100;
constexpr size_t kDottedNames = 4096;
// cffi's modules are small next to what it takes to search the largest ones twice.
constexpr size_t kLargestCffiSegment = size_t{16} << 20;

bool in_dotted_name(char c) { return in_word(c) || c == '.'; }

}  // namespace

Strings read_dotted_names(const ElfImage& image, const Strings& modules) {
  constexpr std::string_view kCffi = "_init_cffi_1_0_external_module";
  const std::string own = "." + modules.front() + ".";
  Strings names;
  for (const std::string_view data : image.constant_data()) {
    if (data.size() <= kLargestCffiSegment && has_bytes(data, kCffi)) add_once(names, "_cffi_backend");
    for (size_t end = 0;
         (end = find_inner_dot(data, end)) != std::string_view::npos && names.size() < kDottedNames;) {
      size_t start = end;
      while (start > 0 && in_dotted_name(data[start - 1])) --start;
      while (end < data.size() && in_dotted_name(data[end])) ++end;
      const std::string_view name = data.substr(start, end - start);
      const bool is_whole_string =
          (start == 0 || data[start - 1] == '\0') && end < data.size() && data[end] == '\0';
      if (is_whole_string && name.size() > 3 && name.size() <= kLongestDottedName && name[0] > '9' &&
          !has_text(name, own)) {
        names.emplace_back(name);
      }
    }
  }
  return names;
}

bool may_have_constant(std::string_view file, std::string_view text) {
  constexpr size_t kSmallFile = 4 << 20;
  if (file.size() <= kSmallFile) return has_bytes(file, text);
  try {
    return std::ranges::any_of(ElfImage(file).constant_data(),
                               [&](std::string_view data) { return has_bytes(data, text); });
  } catch (const Error&) {
    return true;
  }
}

}  // namespace hostfit
