#include "remedy/error_lines.h"

#include <fmt/format.h>

#include <bitset>

#include "base/data.h"
#include "base/path.h"
#include "base/text.h"

namespace hostfit {
namespace {

struct LinePattern {
  const Rule* rule;
  std::string pattern;
  std::string word;  // that a line must hold, which is quicker to test
  bool is_vague = false;
  std::string_view library;
};

class LinePatterns {
 public:
  LinePatterns() {
    for (const Rule& rule : all_rules()) {
      add(rule, rule.lines, false);
      add(rule, rule.vague_lines, true);
    }
    static const Table messages(data_file("library-messages.tsv"));
    for (const Table::Row& row : messages)
      add(find_rule("library-missing"), row["lines"], false, row["library"]);
    // Of two that match one line, the longer says more.
    std::ranges::stable_sort(patterns_, std::greater(), [](const LinePattern& each) {
      return std::tuple(!each.is_vague, !each.library.empty(), each.pattern.size());
    });
  }

  const LinePattern* find(std::string_view line) const {
    bool may_match = false;
    for (size_t at = 0; !may_match && at + kStart <= line.size(); ++at)
      may_match = starts_[slot_of(line.substr(at))];
    if (!may_match) return nullptr;
    const auto found = std::ranges::find_if(patterns_, [&](const LinePattern& each) {
      return has_text(line, each.word) && matches_pattern(each.pattern, line);
    });
    return found == patterns_.end() ? nullptr : &*found;
  }

 private:
  static constexpr size_t kStart = 6, kSlots = size_t{1} << 18;

  static size_t slot_of(std::string_view text) { return StringHash()(text.substr(0, kStart)) % kSlots; }

  void add(const Rule& rule, std::string_view patterns, bool is_vague, std::string_view library = "") {
    for (const std::string_view part : words(patterns, "|")) {
      const auto pieces = words(trim(part), "*?[]\\");
      const std::string word(*std::ranges::max_element(pieces, {}, &std::string_view::size));
      patterns_.push_back({&rule, fmt::format("*{}*", trim(part)), word, is_vague, library});
      word.size() < kStart ? starts_.set() : starts_.set(slot_of(word));
    }
  }

  std::vector<LinePattern> patterns_;
  std::bitset<kSlots> starts_;  // of the words, so that most lines of a long log meet no pattern
};

// Empty when the line has no such lead.
std::string_view word_after(std::string_view line, std::string_view lead) {
  const auto after = words(cut(line, lead).second, " ,:`'\"");
  return after.empty() ? "" : after.front();
}

std::string_view word_ahead_of(std::string_view line, std::string_view tail) {
  const auto before = words(cut(line, tail).first, " `'\"");
  return before.empty() || !has_text(line, tail) ? "" : before.back();
}

void take_apart(std::string_view line, KnownError& error) {
  if (const size_t end = line.find("Error: "); end != std::string_view::npos) {
    size_t start = end;
    while (start > 0 && (in_word(line[start - 1]) || line[start - 1] == '.')) --start;
    error.exception = line.substr(start, end + 5 - start);
    line.remove_prefix(end + 7);
  }
  error.line = trim(line);
  const std::string_view of_glibc = word_ahead_of(line, ": cannot open shared object file");
  const std::string_view of_musl = word_after(line, "Error loading shared library ");
  if (!of_glibc.empty()) error.libc = Libc::kGlibc;
  if (!of_musl.empty() || has_text(line, "Error relocating ")) error.libc = Libc::kMusl;
  if (error.rule->id == "library-missing" && error.library.empty())
    error.library = base_name(of_glibc.empty() ? of_musl : of_glibc);
  if (error.rule->id.starts_with("symbol-missing"))
    error.symbol = error.libc == Libc::kMusl ? word_ahead_of(line, ": symbol not found")
                                             : word_after(line, "undefined symbol: ");
  if (error.rule->id == "version-missing") error.version = word_ahead_of(line, " not found");
}

}  // namespace

std::optional<KnownError> known_error_in(std::string_view line) {
  static const LinePatterns patterns;
  const LinePattern* known = patterns.find(line);
  if (known == nullptr) return std::nullopt;
  KnownError error{.rule = known->rule, .library = std::string(known->library), .is_vague = known->is_vague};
  take_apart(line, error);
  return error;
}

}  // namespace hostfit
