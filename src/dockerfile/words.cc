// Quotes and variables in the arguments of an instruction.
#include "base/error.h"
#include "base/patterns.h"
#include "dockerfile/syntax.h"

namespace hostfit::dockerfile {
namespace {

constexpr int kDeepestNesting = 32;
// Taking off a pattern tries each length.
constexpr size_t kLongestTrimmed = 1024;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// ${NAME#PATTERN} and its kin.
std::string trimmed(const std::string& value, const std::string& pattern, std::string_view operation) {
  if (value.size() + pattern.size() > kLongestTrimmed) fail("a value is too long to match");
  return without_match(value, pattern, operation);
}

class Expansion {
 public:
  enum class Mode { kWord, kWords, kDocument };

  Expansion(const Expander& expander, std::string_view text, Mode mode)
      : expander_(expander), rest_(text), mode_(mode) {}

  Strings all() {
    Strings found;
    for (std::optional<std::string> word; !rest_.empty() || word;) {
      if (!rest_.empty() && (mode_ != Mode::kWords || !is_blank(rest_[0]))) {
        const bool splits = mode_ == Mode::kWords && rest_[0] == '$';
        const std::string piece = next(0);
        bool is_first = true;
        for (const std::string_view part : split(piece, splits ? " \t" : "")) {
          if (!std::exchange(is_first, false) && word) found.push_back(*std::exchange(word, std::nullopt));
          if (!part.empty() || !splits) (word ? *word : word.emplace()) += part;
        }
        continue;
      }
      if (word) found.push_back(*std::exchange(word, std::nullopt));
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    return found;
  }

 private:
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  char take() {
    if (rest_.empty()) fail("a quote or a ${{ is not closed");
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  std::string until(std::string_view ends, int depth, bool is_quoted = false) {
    if (depth > kDeepestNesting) fail("its variables are nested too deeply");
    std::string text;
    while (rest_.empty() || !has_text(ends, rest_.substr(0, 1))) text += next(depth + 1, is_quoted);
    return text;
  }

  std::string next(int depth, bool is_quoted = false) {
    const char c = take();
    is_quoted |= mode_ == Mode::kDocument;
    if (c == '$') {
      std::string value = variable(depth);
      expanded_ += value.size();
      if (expanded_ > kLongestValue) fail("a value is longer than {} bytes", kLongestValue);
      return value;
    }
    if (c == expander_.escape && !rest_.empty()) {
      const bool is_special =
          rest_[0] == '$' || rest_[0] == c || (rest_[0] == '"' && mode_ != Mode::kDocument);
      return {is_quoted && !is_special ? c : take()};
    }
    if (is_quoted || (c != '\'' && c != '"')) return {c};
    std::string text = c == '"' ? until("\"", depth, true) : "";
    for (char each = 0; (each = take()) != c;) text += each;
    return text;
  }

  std::string variable(int depth) {
    const bool is_braced = take("{");
    std::string name;
    while (!rest_.empty() && in_word(rest_[0])) name += take();
    if (name.empty() && !is_braced) return "$";
    const std::optional<std::string> value = expander_.variable(name);
    if (!is_braced || take("}")) return value.value_or("");
    for (const std::string_view operation : words(":- :+ :? - + ? ## # %% % // /")) {
      if (!take(operation)) continue;
      const std::string operand = until(operation[0] == '/' ? "/}" : "}", depth);
      const std::string replacement = take("/") ? until("}", depth) : "";
      take();
      if (operation[0] == '/')
        return replaced(value.value_or(""), operand, replacement, operation.size() == 2);
      if (operation[0] == '#' || operation[0] == '%') return trimmed(value.value_or(""), operand, operation);
      const bool is_set = value && (operation[0] != ':' || !value->empty());
      if (operation.ends_with('?') && !is_set) fail("{} must be given, with --build-arg", name);
      return operation.ends_with('+') ? (is_set ? operand : "") : is_set ? *value : operand;
    }
    fail("${{{}...}} has no such modifier", name);
  }

  static std::string replaced(std::string value, const std::string& old, const std::string& text, bool all) {
    if (old.find_first_of("*?") != std::string::npos) fail("a pattern in ${{NAME/OLD/NEW}} is not followed");
    if (value.size() * text.size() > kLongestValue) fail("a value is too long to match");
    if (old.empty() || !has_text(value, old)) return value;
    return all ? replace_all(value, old, text) : value.replace(value.find(old), old.size(), text);
  }

  const Expander& expander_;
  std::string_view rest_;
  Mode mode_;
  size_t expanded_ = 0;
};

}  // namespace

Strings raw_words(std::string_view text, char escape) {
  Strings found(1);
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && is_blank(c)) {
      if (!found.back().empty()) found.emplace_back();
      continue;
    }
    found.back() += c;
    if (c == escape && quote != '\'' && at + 1 < text.size()) {
      found.back() += text[++at];
    } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = c == quote ? '\0' : c;
    }
  }
  if (found.back().empty()) found.pop_back();
  return found;
}

std::string Expander::word(std::string_view text) const {
  return join(Expansion(*this, text, Expansion::Mode::kWord).all(), "");
}

Strings Expander::words(std::string_view text) const {
  return Expansion(*this, text, Expansion::Mode::kWords).all();
}

std::string Expander::document(std::string_view text) const {
  return join(Expansion(*this, text, Expansion::Mode::kDocument).all(), "");
}

std::vector<std::pair<std::string, std::optional<std::string>>> Expander::settings(
    const Instruction& instruction) const {
  const Strings all = raw_words(instruction.text, escape);
  const bool needs_values = instruction.keyword == "env";
  // The older form: ENV NAME all that follows.
  if (needs_values && all.size() > 1 && !has_text(all[0], "="))
    return {{word(all[0]), word(trim(std::string_view(instruction.text).substr(all[0].size())))}};
  std::vector<std::pair<std::string, std::optional<std::string>>> found;
  for (const std::string& each : all) {
    const auto [name, value] = cut(each, "=");
    if (name.empty() || (needs_values && name == each)) fail("write each setting as NAME=VALUE");
    found.emplace_back(word(name), name == each ? std::nullopt : std::optional(word(value)));
  }
  return found;
}

}  // namespace hostfit::dockerfile
