#include "remedy/error_lines.h"

#include <fmt/format.h>

#include <ranges>
#include "base/path.h"
#include "base/text.h"

namespace hostfit {
namespace {

struct LinePattern {
  const Rule* rule;
  std::string pattern;
  std::string word;  // that a line must hold, which is quicker to test
};

std::vector<LinePattern> patterns_in(std::string_view Rule::* column) {
  std::vector<LinePattern> patterns;
  for (const Rule& rule : all_rules()) {
    for (const std::string_view part : words(rule.*column, "|")) {
      const auto pieces = words(part, "*[]");
      patterns.push_back({&rule, fmt::format("*{}*", trim(part)),
                          std::string(trim(*std::ranges::max_element(pieces, {}, &std::string_view::size)))});
    }
  }
  // Of two that match one line, the longer says more.
  std::ranges::stable_sort(patterns, std::greater(),
                           [](const LinePattern& each) { return each.pattern.size(); });
  return patterns;
}

std::string without_colours(std::string_view line) {
  std::string plain;
  for (size_t at = 0; (at = line.find("\033[")) != std::string_view::npos;) {
    plain += line.substr(0, at);
    line.remove_prefix(std::min(line.find_first_not_of("0123456789;?", at + 2), line.size() - 1) + 1);
  }
  return plain += line;
}

KnownError take_apart(const Rule& rule, std::string_view line) {
  KnownError error{&rule};
  if (const size_t end = line.find("Error: "); end != std::string_view::npos) {
    size_t start = end;
    while (start > 0 && (in_word(line[start - 1]) || line[start - 1] == '.')) --start;
    error.exception = line.substr(start, end + 5 - start);
    line.remove_prefix(end + 7);
  }
  error.line = trim(line);
  const auto before = words(cut(line, ": cannot open shared object file").first, " '\"");
  if (has_text(line, ": cannot open shared object file") && !before.empty())
    error.library = base_name(before.back());
  if (has_text(line, "Error loading shared library "))
    error.library = base_name(cut(cut(line, "shared library ").second, ":").first);
  return error;
}

}  // namespace

std::optional<KnownError> find_known_error(std::string_view log) {
  constexpr size_t kLongestLine = 4096;
  const auto lines = words(log, "\r\n");
  for (const auto column : {&Rule::lines, &Rule::vague_lines}) {
    const std::vector<LinePattern> patterns = patterns_in(column);
    for (const std::string_view each : std::views::reverse(lines)) {
      const std::string line = without_colours(each.substr(0, kLongestLine));
      for (const LinePattern& known : patterns) {
        if (!has_text(line, known.word) || !matches_pattern(known.pattern, line)) continue;
        KnownError error = take_apart(*known.rule, line);
        error.is_vague = column == &Rule::vague_lines;
        return error;
      }
    }
  }
  return std::nullopt;
}

}  // namespace hostfit
