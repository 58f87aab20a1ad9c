#include "shell/system.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit::shell {

std::optional<std::string> Feed::text() const {
  std::string whole;
  for (const Text& piece : pieces) {
    if (!piece.is_known() || !piece.withheld.empty()) return std::nullopt;
    whole += piece.text;
  }
  return file ? std::nullopt : std::optional(whole);
}

Text Context::value_of(const std::string& name) const {
  const auto found = variables.find(name);
  return found != variables.end() ? found->second : Text{.unknown_from = open_from};
}

Text Context::absolute(const Text& path) const {
  if (!path.is_known() || path.text.empty() || path.text.starts_with('/')) return path;
  const std::string_view name = std::string_view(path.text).substr(path.text.starts_with("./") ? 2 : 0);
  return {join_path(folder.text, name), path.withheld.empty() ? folder.withheld : path.withheld,
          folder.unknown_from};
}

std::string Caller::place() const {
  if (dialect == Dialect::kNone) return name.empty() ? "the command" : name;
  return fmt::format("{}:{}", name, line);
}

}  // namespace hostfit::shell
