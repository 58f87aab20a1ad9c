#include "packaging/toml_values.h"

#include <sstream>

#include "base/error.h"
#include "packaging/url.h"

namespace hostfit {

toml::table parse_toml(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail("line {}: {}", error.source().begin.line, without_secrets(error.description()));
  }
}

std::string toml_text(const toml::table& table) {
  std::ostringstream text;
  text << table << '\n';
  return text.str();
}

std::string text_at(TomlView node) { return node.value_or(std::string()); }

std::vector<TomlView> items_at(TomlView node) {
  std::vector<TomlView> items;
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) items.emplace_back(item);
  }
  return items;
}

Strings texts_at(TomlView node) {
  Strings texts;
  for (const TomlView item : node.is_array() ? items_at(node) : std::vector{node}) {
    if (item.is_string()) texts.push_back(text_at(item));
  }
  return texts;
}

std::vector<std::pair<std::string, TomlView>> entries_at(TomlView node) {
  std::vector<std::pair<std::string, TomlView>> entries;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) entries.emplace_back(key.str(), TomlView(value));
  }
  return entries;
}

}  // namespace hostfit
