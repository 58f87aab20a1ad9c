// The parts of a dotted name.
#pragma once

#include "base/text.h"

namespace hostfit::python {

inline std::string_view top_level(std::string_view name) { return cut(name, ".").first; }

inline std::string_view parent_module(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::string_view() : name.substr(0, dot);
}

inline bool is_within_package(std::string_view name, std::string_view package) {
  return name.starts_with(package) && (name.size() == package.size() || name[package.size()] == '.');
}

inline std::string_view last_component(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace hostfit::python
