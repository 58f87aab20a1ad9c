// Versions and specifiers, after PEP 440.
#pragma once

#include <compare>
#include <optional>
#include <variant>

#include "base/text.h"

namespace hostfit {

struct ProjectVersion {
  using LocalPart = std::variant<std::string, uint64_t>;  // a number sorts after any word

  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<std::pair<char, uint64_t>> pre;  // 'a', 'b' or 'r'
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  std::vector<LocalPart> local;

  std::strong_ordering operator<=>(const ProjectVersion& other) const;
  bool operator==(const ProjectVersion& other) const { return std::is_eq(*this <=> other); }
};

// Nothing for text that is no version.
std::optional<ProjectVersion> parse_project_version(std::string_view text);

// Pre-releases count, as for a version that is installed. What is no version is compared by its leading
// numbers. Beyond PEP 440, || parts alternatives.
bool version_satisfies(std::string_view version, std::string_view specifier);

}  // namespace hostfit
