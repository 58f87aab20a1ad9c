#include "packaging/requirement.h"

#include "base/error.h"
#include "packaging/install_platform.h"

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
      constexpr int kDeepest = 200;
      if (++depth_ > kDeepest) fail("brackets are nested too deep");
      const bool holds = any_of();
      if (!take(")")) fail("unclosed bracket");
      --depth_;
      return holds;
    }
    const Operand left = operand();
    const bool negated = take("not");
    const std::string_view sign = take("in") ? "in" : take_run(kComparisonCharacters);
    const Operand right = operand();
    if (sign.empty() || sign == "=") fail("a comparison is expected");
    if (left.is_set || right.is_set) {
      const std::string name = normal_project_name(left.is_set ? right.text : left.text);
      const std::string_view set = left.is_set ? left.text : right.text;
      return (name.empty() ? set.empty() : contains(words(set), name)) != (negated || sign == "!=");
    }
    if (sign == "in") return has_text(right.text, left.text) != negated;
    if (!left.text.empty() && is_digit(left.text[0]) && parse_project_version(trim(right.text, ".*")))
      return version_satisfies(left.text, std::string(sign).append(right.text));
    return sign == "!=" ? left.text != right.text : has_text(sign, "=") && left.text == right.text;
  }

  struct Operand {
    std::string_view text;
    bool is_set = false;
  };

  Operand operand() {
    for (const std::string_view quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      const auto [text, after] = cut(rest_, quote);
      rest_ = after;
      return {text};
    }
    const std::string name = replace_all(take_run("abcdefghijklmnopqrstuvwxyz_."), ".", "_");
    const auto found = values_.find(name);
    if (found == values_.end()) fail("unknown marker variable");
    return {found->second, name.starts_with("extra") || name == "dependency_groups"};
  }

  std::string_view rest_;
  const MarkerValues& values_;
  int depth_ = 0;
};

// Nothing for one that cannot be parsed.
std::optional<bool> value_of_marker(std::string_view marker, const MarkerValues& values) {
  try {
    return marker.empty() || MarkerParser(marker, values).whole();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::string normal_project_name(std::string_view name) {
  return lower_case(join(words(trim(name), "-_."), "-"));
}

bool is_project_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return in_word(c) || c == '-'; });
}

std::string Requirement::text() const {
  return name + (extras.empty() ? "" : "[" + join(extras, ",") + "]") +
         (url.empty() ? specifier : " @ " + url);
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
  return value_of_marker(marker, values).value_or(true);
}

bool is_marker(std::string_view marker) {
  static const MarkerValues any = InstallPlatform{find_architecture("x86_64")}.marker_values();
  return value_of_marker(marker, any).has_value();
}

}  // namespace hostfit
