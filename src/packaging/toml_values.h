// Reading TOML whose values may be absent or of another type.
#pragma once

#include "base/text.h"
#include "packaging/toml_library.h"

namespace hostfit {

using TomlView = toml::node_view<const toml::node>;

// Throws Error with the line.
toml::table parse_toml(std::string_view text);
std::string toml_text(const toml::table& table);

inline TomlView view_of(const toml::node& node) { return TomlView(node); }
std::string text_at(TomlView node);
std::vector<TomlView> items_at(TomlView node);
// Of a list of strings, or of one.
Strings texts_at(TomlView node);
std::vector<std::pair<std::string, TomlView>> entries_at(TomlView node);

}  // namespace hostfit
