#include "packaging/poetry_versions.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "packaging/version.h"

namespace hostfit {
namespace {

// ^ keeps the first number that is not zero, and ~ the first two.
std::string upper_bound(std::vector<uint64_t> numbers, bool is_caret) {
  const size_t zeros =
      std::ranges::find_if(numbers, [](uint64_t each) { return each != 0; }) - numbers.begin();
  numbers.resize(std::min(numbers.size(), is_caret ? zeros + 1 : 2));
  ++numbers.back();
  return fmt::format("<{}", fmt::join(numbers, "."));
}

std::string standard_clause(std::string_view sign, std::string_view bound, bool is_python) {
  const std::string text = replace_all(replace_all(bound, ".x", ".*"), ".X", ".*");
  const auto version = parse_project_version(trim(text, ".*"));
  if (!version) fail("{}{} is not a range of versions", sign, bound);
  if (sign == "^" || sign == "~")
    return fmt::format(">={},{}", trim(text, ".*"), upper_bound(version->release, sign == "^"));
  if (!sign.empty() && sign != "=") return fmt::format("{}{}", sign, text);
  return fmt::format("=={}{}", text,
                     is_python && version->release.size() < 3 && !text.ends_with('*') ? ".*" : "");
}

std::string standard_specifier(std::string_view constraint, bool is_python) {
  Strings alternatives;
  for (const std::string_view alternative : words(constraint, "|")) {
    Strings clauses;
    std::string sign;
    // A blank may part two clauses, or a sign from its version.
    for (const std::string_view word : words(alternative, ", \t")) {
      const size_t start = std::min(word.find_first_not_of("<>=!~^"), word.size());
      sign += word.substr(0, start);
      if (start != word.size() && word != "*")
        clauses.push_back(standard_clause(std::exchange(sign, ""), word.substr(start), is_python));
    }
    if (clauses.empty()) return "";
    alternatives.push_back(join(clauses, ","));
  }
  return join(alternatives, " || ");
}

}  // namespace

std::string poetry_specifier(std::string_view constraint) { return standard_specifier(constraint, false); }

std::string poetry_pythons(std::string_view constraint) { return standard_specifier(constraint, true); }

}  // namespace hostfit
