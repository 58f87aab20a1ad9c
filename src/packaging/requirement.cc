#include "packaging/requirement.h"

#include "base/error.h"

namespace hostfit {
namespace {

constexpr std::string_view kComparisonCharacters = "<>=!~";

class MarkerParser {
 public:
  MarkerParser(std::string_view text, const MarkerValues& values) : rest_(text), values_(values) {}

  bool whole() {
    const bool holds = any_of();
    if (!trim(rest_).empty()) fail("text after the marker");
    return holds;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view take_run(std::string_view characters) {
    rest_ = trim(rest_);
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(run.size());
    return run;
  }

  bool any_of() {
    bool holds = all_of();
    while (take("or")) holds |= all_of();
    return holds;
  }

  bool all_of() {
    bool holds = comparison();
    while (take("and")) holds &= comparison();
    return holds;
  }

  bool comparison() {
    if (take("(")) {
      const bool holds = any_of();
      if (!take(")")) fail("unclosed bracket");
      return holds;
    }
    const bool about_extra = trim(rest_).starts_with("extra");
    std::string left = value();
    const bool negated = take("not");
    if (take("in")) return has_text(value(), left) != negated;
    const std::string_view sign = take_run(kComparisonCharacters);
    if (trim(rest_).starts_with("extra")) left = normal_project_name(left);
    const std::string right = about_extra ? normal_project_name(value()) : value();
    if (sign.empty()) fail("a comparison is expected");
    if (!left.empty() && is_digit(left[0]) && parse_project_version(trim(right, ".*")))
      return version_satisfies(left, std::string(sign) + right);
    return sign == "!=" ? left != right : has_text(sign, "=") && left == right;
  }

  std::string value() {
    for (const std::string_view quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      const auto [text, after] = cut(rest_, quote);
      rest_ = after;
      return std::string(text);
    }
    const auto found = values_.find(replace_all(take_run("abcdefghijklmnopqrstuvwxyz_."), ".", "_"));
    if (found == values_.end()) fail("unknown marker variable");
    return found->second;
  }

  std::string_view rest_;
  const MarkerValues& values_;
};

}  // namespace

std::string normal_project_name(std::string_view name) {
  return lower_case(join(words(trim(name), "-_."), "-"));
}

Requirement parse_requirement(std::string_view text) {
  const auto [wanted, marker] = cut(trim(text), ";");
  const std::string_view name = wanted.substr(0, wanted.find_first_of(" \t[(<>=!~@"));
  Requirement requirement{.name = normal_project_name(name), .marker = std::string(trim(marker))};
  std::string_view rest = trim(wanted.substr(name.size()));
  if (rest.starts_with('[')) {
    const auto [extras, after] = cut(rest.substr(1), "]");
    for (const std::string_view extra : words(extras, ", "))
      requirement.extras.push_back(normal_project_name(extra));
    rest = trim(after);
  }
  if (rest.starts_with('@')) {
    requirement.url = trim(rest.substr(1));
  } else {
    requirement.specifier = replace_all(replace_all(trim(rest, "() \t"), " ", ""), "\t", "");
  }
  return requirement;
}

bool marker_holds(std::string_view marker, const MarkerValues& values) {
  // The bound also limits how deep the parser recurses.
  constexpr size_t kLongest = 4096;
  try {
    return marker.empty() || marker.size() > kLongest || MarkerParser(marker, values).whole();
  } catch (const Error&) {
    return true;
  }
}

}  // namespace hostfit
