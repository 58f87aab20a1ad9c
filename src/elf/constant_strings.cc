#include "elf/constant_strings.h"

#include "base/error.h"
#include "base/search.h"
#include "elf/elf_image.h"

namespace hostfit {

Strings names_within(std::string_view file, std::string_view package) {
  constexpr size_t kLongestName = 100, kMostNames = 4096;
  const std::string start = std::string(package) + ".";
  Strings names;
  try {
    for (const std::string_view data : ElfImage(file).constant_data()) {
      for (size_t at = 0;
           (at = find_bytes(data, start, at)) != std::string_view::npos && names.size() < kMostNames; ++at) {
        const std::string_view rest = data.substr(at, kLongestName + 1);
        const auto* const end = std::ranges::find_if(rest, [](char c) { return !in_word(c) && c != '.'; });
        if ((at == 0 || data[at - 1] == '\0') && end != rest.end() && *end == '\0')
          names.emplace_back(rest.begin(), end);
      }
    }
  } catch (const Error&) {
    return {};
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
