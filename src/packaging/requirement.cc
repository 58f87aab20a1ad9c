#include "packaging/requirement.h"

#include "base/error.h"

namespace hostfit {
namespace {

constexpr std::string_view kComparisonCharacters = "<>=!~";

std::vector<uint64_t> release_numbers(std::string_view version) {
  version = trim(version, " v");
  version.remove_prefix(version.find('!') + 1);
  std::vector<uint64_t> numbers;
  for (const std::string_view part :
       words(version.substr(0, version.find_first_not_of("0123456789.")), ".")) {
    numbers.push_back(parse_number(part).value_or(0));
  }
  return numbers;
}

bool clause_holds(std::string_view version, std::string_view comparison, std::string_view bound) {
  std::vector<uint64_t> have = release_numbers(version);
  std::vector<uint64_t> want = release_numbers(bound);
  const size_t given = want.size();
  const size_t length = std::max(have.size(), given);
  have.resize(length);
  want.resize(length);
  const auto same_start = [&](size_t count) {
    return std::equal(want.begin(), want.begin() + static_cast<std::ptrdiff_t>(count), have.begin());
  };
  const bool equal = same_start(bound.ends_with('*') ? given : length);
  if (comparison == "==" || comparison == "===") return equal;
  if (comparison == "!=") return !equal;
  if (comparison == "~=") return have >= want && same_start(given == 0 ? 0 : given - 1);
  if (comparison == ">=") return have >= want;
  if (comparison == "<=") return have <= want;
  if (comparison == ">") return have > want;
  return comparison != "<" || have < want;
}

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
    if (!left.empty() && !right.empty() && is_digit(left[0]) && is_digit(right[0]))
      return clause_holds(left, sign, right);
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
  const std::string_view name = wanted.substr(0, wanted.find_first_of(" [(<>=!~@"));
  Requirement requirement{.name = normal_project_name(name), .marker = std::string(trim(marker))};
  std::string_view rest = trim(wanted.substr(name.size()));
  if (rest.starts_with('[')) {
    const auto [extras, after] = cut(rest.substr(1), "]");
    for (const std::string_view extra : words(extras, ", "))
      requirement.extras.push_back(normal_project_name(extra));
    rest = trim(after);
  }
  if (!rest.starts_with('@')) requirement.specifier = replace_all(trim(rest, "() "), " ", "");
  return requirement;
}

bool version_satisfies(std::string_view version, std::string_view specifier) {
  return std::ranges::all_of(words(specifier, ","), [&](std::string_view clause) {
    clause = trim(clause);
    const std::string_view sign = clause.substr(0, clause.find_first_not_of(kComparisonCharacters));
    return clause_holds(version, sign, trim(clause.substr(sign.size())));
  });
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
