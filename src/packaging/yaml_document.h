// YAML as plain data. Every scalar stays text, so that 3.10 is not 3.1, and tags mean nothing.
#pragma once

#include "base/text.h"

namespace hostfit {

struct Yaml {
  enum class Kind { kNull, kText, kList, kMap };

  Kind kind = Kind::kNull;
  size_t line = 0;
  std::string scalar;
  Strings keys;  // of a map, one for each child
  std::vector<Yaml> children;

  // Null counts as empty. These throw Error, with the line, for a node of any other kind.
  const std::string& text() const;
  const std::vector<Yaml>& list() const;
  Strings texts() const;
  const Strings& names() const;
  // A null node when the map lacks the key.
  const Yaml& operator[](std::string_view key) const;

  bool is_null() const { return kind == Kind::kNull; }
};

constexpr size_t kLargestYaml = size_t{64} << 20;

// The first document. Throws Error for bad syntax, and past the bounds on size, depth and nodes, for which an
// alias counts as all that it stands for.
Yaml parse_yaml(std::string_view text);

}  // namespace hostfit
