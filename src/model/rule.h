#pragma once

#include <string_view>
#include <vector>

namespace hostfit {

// A row of a table under data/rules. `explain`, SARIF and docs/rules.md all come from these.
struct Rule {
  std::string_view id;
  std::string_view title;
  std::string_view cause;
  std::string_view cure;
  // Shell patterns of its error lines, between " | ". A vague one counts only when no line matches another.
  std::string_view lines;
  std::string_view vague_lines;
};

// Sorted by id.
const std::vector<Rule>& all_rules();
// Throws Error, with a suggestion.
const Rule& find_rule(std::string_view id);

}  // namespace hostfit
