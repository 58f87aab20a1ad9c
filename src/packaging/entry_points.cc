#include "packaging/entry_points.h"

namespace hostfit {

std::vector<EntryPoint> read_entry_points(std::string_view text) {
  std::vector<EntryPoint> points;
  std::string group;
  for (const std::string_view untrimmed : words(text, "\r\n")) {
    const std::string_view line = trim(untrimmed);
    if (line.starts_with('[')) group = trim(line, "[] ");
    if (group.empty() || !has_text(line, "=") || has_text("[#;", line.substr(0, 1))) continue;
    const auto [name, value] = cut(line, "=");
    const auto [module, attribute] = cut(cut(value, "[").first, ":");
    points.push_back(
        {group, std::string(trim(name)), std::string(trim(module)), std::string(trim(attribute))});
  }
  return points;
}

}  // namespace hostfit
