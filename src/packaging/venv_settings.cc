#include "packaging/venv_settings.h"

#include "base/text.h"

namespace hostfit {

VenvSettings read_venv_settings(std::string_view text) {
  VenvSettings settings;
  for (const std::string_view line : words(text, "\r\n")) {
    const auto [key, value] = cut(line, "=");
    if (lower_case(trim(key)) == "home") settings.home = trim(value);
    if (lower_case(trim(key)) == "include-system-site-packages")
      settings.includes_system_sites = lower_case(trim(value)) == "true";
  }
  return settings;
}

}  // namespace hostfit
