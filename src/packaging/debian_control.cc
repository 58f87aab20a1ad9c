#include "packaging/debian_control.h"

namespace hostfit {

std::string control_field(std::string_view stanza, std::string_view name) {
  std::string value;
  bool is_inside = false;
  for (const std::string_view line : words(stanza, "\r\n")) {
    const bool continues = line.starts_with(' ') || line.starts_with('\t');
    if (!continues) is_inside = lower_case(cut(line, ":").first) == name;
    if (is_inside) value += continues ? line : cut(line, ":").second;
  }
  return std::string(trim(value));
}

std::vector<std::string_view> control_stanzas(std::string_view text) {
  std::vector<std::string_view> stanzas;
  while (!text.empty()) {
    const auto [stanza, rest] = cut(text, "\n\n");
    if (!trim(stanza).empty()) stanzas.push_back(trim(stanza, "\n"));
    text = rest;
  }
  return stanzas;
}

std::string related_package(std::string_view relation) {
  relation = trim(relation);
  return std::string(relation.substr(0, relation.find_first_of(" \t(:[<")));
}

Strings installed_debian_packages(std::string_view status) {
  Strings names;
  for (const std::string_view stanza : control_stanzas(status)) {
    if (!control_field(stanza, "status").ends_with(" installed")) continue;
    const std::string listed = control_field(stanza, "package") + "," + control_field(stanza, "provides");
    for (const std::string_view relation : words(listed, ",")) names.push_back(related_package(relation));
  }
  return names;
}

}  // namespace hostfit
