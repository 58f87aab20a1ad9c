#include "packaging/version.h"

#include <charconv>
#include <tuple>

namespace hostfit {
namespace {

std::optional<uint64_t> take_number(std::string_view& text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.begin());
  return number;
}

bool is_joint(std::string_view text) { return !text.empty() && has_text("-_.", text.substr(0, 1)); }

// A word and its number, which is zero when left out. Each may follow a joint.
std::optional<uint64_t> take_marked(std::string_view& text, std::initializer_list<std::string_view> marks) {
  std::string_view rest = text.substr(is_joint(text) ? 1 : 0);
  const auto* mark =
      std::ranges::find_if(marks, [&](std::string_view each) { return rest.starts_with(each); });
  if (mark == marks.end()) return std::nullopt;
  rest.remove_prefix(mark->size());
  text = rest.substr(is_joint(rest) ? 1 : 0);
  return take_number(text).value_or(0);
}

ProjectVersion nearest_version(std::string_view text) {
  if (auto version = parse_project_version(text)) return std::move(*version);
  text = trim(text, " v");
  return parse_project_version(trim(text.substr(0, text.find_first_not_of("0123456789.")), "."))
      .value_or(ProjectVersion());
}

bool starts_alike(ProjectVersion have, const ProjectVersion& prefix) {
  have.release.resize(prefix.release.size());
  return have.epoch == prefix.epoch && have.release == prefix.release;
}

bool is_equal(ProjectVersion have, std::string_view bound) {
  if (bound.ends_with('*')) return starts_alike(std::move(have), nearest_version(trim(bound, ".*")));
  const ProjectVersion want = nearest_version(bound);
  if (want.local.empty()) have.local.clear();
  return have == want;
}

bool clause_holds(std::string_view version, std::string_view comparison, std::string_view bound) {
  if (comparison == "===") return lower_case(trim(version)) == lower_case(bound);
  ProjectVersion have = nearest_version(version);
  if (comparison == "==" || comparison == "!=") return is_equal(have, bound) == (comparison == "==");
  ProjectVersion want = nearest_version(bound);
  have.local.clear();
  if (comparison == ">=") return have >= want;
  if (comparison == "<=") return have <= want;
  if (comparison == "~=") {
    const bool is_new_enough = have >= want;
    if (!want.release.empty()) want.release.pop_back();
    return is_new_enough && starts_alike(have, want);
  }
  // Neither takes what merely leads up to the bound, or follows on it.
  if (comparison == "<" && !want.pre && !want.dev) want.dev = 0;
  if (comparison == ">" && !want.post && !want.dev && have.post) have.post = have.dev = std::nullopt;
  return comparison == "<" ? have < want : comparison != ">" || have > want;
}

}  // namespace

std::strong_ordering ProjectVersion::operator<=>(const ProjectVersion& other) const {
  const auto key = [](const ProjectVersion& version) {
    std::vector<uint64_t> numbers = version.release;
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    const auto stage = version.pre.value_or(std::pair(version.dev && !version.post ? '0' : 'z', uint64_t{0}));
    return std::tuple(version.epoch, std::move(numbers), stage, version.post,
                      version.dev.value_or(UINT64_MAX), version.local);
  };
  return key(*this) <=> key(other);
}

std::optional<ProjectVersion> parse_project_version(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  auto [rest, local] = cut(lower, "+");
  if (rest.starts_with('v')) rest.remove_prefix(1);
  ProjectVersion version;
  auto number = take_number(rest);
  if (number && rest.starts_with('!')) {
    version.epoch = *number;
    number = take_number(rest = rest.substr(1));
  }
  for (; number; number = rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])
                              ? take_number(rest = rest.substr(1))
                              : std::nullopt)
    version.release.push_back(*number);
  if (const auto alpha = take_marked(rest, {"alpha", "a"})) {
    version.pre = {'a', *alpha};
  } else if (const auto beta = take_marked(rest, {"beta", "b"})) {
    version.pre = {'b', *beta};
  } else if (const auto candidate = take_marked(rest, {"preview", "pre", "rc", "c"})) {
    version.pre = {'r', *candidate};
  }
  const bool is_bare_post = rest.size() > 1 && rest[0] == '-' && is_digit(rest[1]);
  version.post = is_bare_post ? take_number(rest = rest.substr(1)) : take_marked(rest, {"post", "rev", "r"});
  version.dev = take_marked(rest, {"dev"});
  if (version.release.empty() || !rest.empty()) return std::nullopt;
  for (const std::string_view part :
       has_text(lower, "+") ? split(local, "-_.") : std::vector<std::string_view>()) {
    if (part.empty() || !std::ranges::all_of(part, in_word)) return std::nullopt;
    std::string_view digits = part;
    const auto count = take_number(digits);
    version.local.push_back(count && digits.empty() ? ProjectVersion::LocalPart(*count) : std::string(part));
  }
  return version;
}

bool version_satisfies(std::string_view version, std::string_view specifier) {
  const auto holds = [&](std::string_view clause) {
    clause = trim(clause);
    const std::string_view sign = clause.substr(0, clause.find_first_not_of("<>=!~"));
    return clause_holds(version, sign, trim(clause.substr(sign.size())));
  };
  return specifier.empty() || std::ranges::any_of(words(specifier, "|"), [&](std::string_view alternative) {
           return std::ranges::all_of(words(alternative, ","), holds);
         });
}

}  // namespace hostfit
