#include "python/syntax/lexer.h"

#include <llvm/Support/Endian.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/search.h"
#include "base/text.h"

namespace hostfit::python {
namespace {

constexpr int kStringNesting = 50;

constexpr std::array<bool, 256> character_set(std::string_view members, bool with_high = false) {
  std::array<bool, 256> set{};
  for (const char c : members) set[static_cast<uint8_t>(c)] = true;
  for (size_t c = 128; c < set.size(); ++c) set[c] = with_high;
  return set;
}

constexpr auto kNameCharacters =
    character_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", true);
constexpr auto kMayPrecedeEquals = character_set("+%&|^@=!:");
constexpr auto kPrefixLetters = character_set("rbfutRBFUT");
constexpr auto kShapesBlocks = character_set("\n#'\"\\");
// A table, since a branch at each bracket would mostly be mispredicted.
constexpr auto kBracketChange = [] {
  std::array<int8_t, 256> change{};
  change['('] = change['['] = change['{'] = 1;
  change[')'] = change[']'] = change['}'] = -1;
  return change;
}();

bool in_name(char c) { return kNameCharacters[static_cast<uint8_t>(c)]; }
bool is_quote(char c) { return c == '"' || c == '\''; }

// Of text that starts with one. It counts up to eight at once.
size_t leading_spaces(std::string_view text) {
  uint64_t word = 0;
  if (text.size() < sizeof word || std::endian::native != std::endian::little) return 1;
  std::memcpy(&word, text.data(), sizeof word);
  return std::countr_zero(word ^ 0x2020202020202020) / 8;
}

// As pack_word, without a loop whose end no predictor could learn. The word is not empty.
uint64_t packed_word_at(std::string_view text, size_t start, size_t size) {
  if (text.size() - start < sizeof(uint64_t)) return pack_word(text.substr(start, size));
  const uint64_t word = llvm::support::endian::read64be(text.data() + start) >> (64 - 8 * size) % 64;
  return size <= sizeof word ? word : 0;
}

bool is_string_prefix(std::string_view word) {
  return word.size() <= 2 && std::ranges::all_of(word, [](uint8_t c) { return kPrefixLetters[c]; });
}

// Whether the string whose quote follows `before` has {fields}.
bool has_fields(std::string_view before) {
  size_t start = before.size();
  while (start > 0 && before.size() - start < 3 && in_name(before[start - 1])) --start;
  const std::string_view prefix = before.substr(start);
  return !prefix.empty() && is_string_prefix(prefix) &&
         prefix.find_first_of("ftFT") != std::string_view::npos;
}

}  // namespace

void Lexer::reject(const char* what) const { fail("line {}: {}", line_, what); }

size_t Lexer::line_end(size_t at) const { return std::min(text_.find('\n', at), text_.size()); }

// Passes blank lines and comments, and measures the indentation of the first other line.
void Lexer::start_line() {
  at_line_start_ = false;
  for (indent_ = 0; at_ < text_.size(); ++at_) {
    switch (text_[at_]) {
      case ' ': {
        const size_t count = leading_spaces(text_.substr(at_));
        indent_ += static_cast<int>(count);
        at_ += count - 1;
        break;
      }
      case '\t': indent_ = (indent_ / 8 + 1) * 8; break;
      case '\f': indent_ = 0; break;
      case '#': at_ = line_end(at_) - 1; break;
      case '\n':
        ++line_;
        indent_ = 0;
        break;
      default: return;
    }
  }
  indent_ = -1;
}

[[gnu::always_inline]] inline void Lexer::skip_space() {
  for (;; ++at_) {
    const char c = peek(at_);
    if (c == ' ' || c == '\t' || c == '\f') continue;
    if (c == '#') {
      at_ = line_end(at_) - 1;
    } else if (c == '\\' && peek(at_ + 1) == '\n') {
      ++at_;
      ++line_;
    } else if (c == '\n' && brackets_ > 0) {
      ++line_;
    } else {
      return;
    }
  }
}

size_t Lexer::field_expression_end(size_t at, int nesting) const {
  for (int depth = 0; at < text_.size(); ++at) {
    const char c = text_[at];
    if (depth == 0 && (c == '}' || c == ':' || (c == '!' && peek(at + 1) != '='))) return at;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (c == '#') at = line_end(at);
    if (is_quote(c)) at = string_end(at, nesting + 1) - 1;
  }
  reject("an f-string's field is not closed");
}

size_t Lexer::field_end(size_t at, int nesting) const {
  if (nesting > kStringNesting) reject("f-strings are nested too deeply");
  for (at = field_expression_end(at, nesting); at < text_.size(); ++at) {
    if (text_[at] == '}') return at + 1;
    if (text_[at] == '{') at = field_end(at + 1, nesting + 1) - 1;
  }
  reject("an f-string's field is not closed");
}

size_t Lexer::string_end(size_t quote, int nesting) const {
  const char mark = text_[quote];
  const bool triple = peek(quote + 1) == mark && peek(quote + 2) == mark;
  const bool fields = has_fields(text_.substr(0, quote));
  const size_t width = triple ? 3 : 1;
  const auto closes = [&](size_t at) { return !triple || (peek(at + 1) == mark && peek(at + 2) == mark); };

  if (triple && !fields) {  // most of the bytes of a library: its documentation
    for (size_t at = quote + width; (at = text_.find(mark, at)) != std::string_view::npos; ++at) {
      size_t backslashes = 0;
      while (text_[at - 1 - backslashes] == '\\') ++backslashes;
      if (backslashes % 2 == 0 && closes(at)) return at + width;
    }
    reject("a string is not closed");
  }
  for (size_t at = quote + width; at < text_.size(); ++at) {
    const char c = text_[at];
    if (c == mark && closes(at)) return at + width;
    if (c == '\n' && !triple) break;
    if (c == '\\' && peek(at + 1) != '{') ++at;
    if (c == '{' && fields) at = peek(at + 1) == '{' ? at + 1 : field_end(at + 1, nesting) - 1;
  }
  reject("a string is not closed");
}

void Lexer::pass_string() {
  const std::string_view string = text_.substr(at_, string_end(at_, 0) - at_);
  line_ += count_bytes(string, '\n');
  at_ += string.size();
}

size_t Lexer::number_end(size_t at) const {
  static constexpr auto kDigits = character_set("0123456789_");
  static constexpr auto kHexDigits = character_set("0123456789abcdefABCDEF_");
  const auto digits = [&](const std::array<bool, 256>& allowed) {
    while (allowed[static_cast<uint8_t>(peek(at))]) ++at;
  };
  const auto letter = [&](size_t place) { return static_cast<char>(peek(place) | 0x20); };
  if (text_[at] == '0' && (letter(at + 1) == 'x' || letter(at + 1) == 'o' || letter(at + 1) == 'b')) {
    at += 2;
    digits(kHexDigits);
    return at;
  }
  digits(kDigits);
  if (peek(at) == '.') ++at;
  digits(kDigits);
  if (letter(at) == 'e' && (is_digit(peek(at + 1)) || peek(at + 1) == '-' || peek(at + 1) == '+')) {
    at += 2;
    digits(kDigits);
  }
  return letter(at) == 'j' ? at + 1 : at;
}

[[gnu::always_inline]] inline size_t Lexer::operator_end(size_t at) {
  const char c = text_[at++];
  switch (c) {
    case '(':
    case '[':
    case '{': ++brackets_; return at;
    case ')':
    case ']':
    case '}': --brackets_; return at;
    case ',':
    case ';':
    case '~': return at;
    case '.': return peek(at) == '.' && peek(at + 1) == '.' ? at + 2 : at;
    case '*':
    case '/':
    case '<':
    case '>':
      if (peek(at) == c) ++at;
      break;
    case '-':
      if (peek(at) == '>') return at + 1;
      break;
    default:
      if (!kMayPrecedeEquals[static_cast<uint8_t>(c)]) reject("a character that Python does not allow");
  }
  return peek(at) == '=' ? at + 1 : at;
}

Token Lexer::next() {
  using enum Token::Kind;
  if (at_line_start_) start_line();
  skip_space();
  Token token{.indent = indent_, .line = line_};
  const size_t start = at_;
  if (at_ >= text_.size() || text_[at_] == '\n') {
    if (indent_ < 0) return token;
    if (at_ < text_.size()) {
      ++at_;
      ++line_;
    }
    at_line_start_ = true;
    token.kind = kNewline;
    return token;
  }
  if (is_digit(text_[at_]) || (text_[at_] == '.' && is_digit(peek(at_ + 1)))) {
    token.kind = kNumber;
    at_ = number_end(at_);
  } else if (in_name(text_[at_]) || is_quote(text_[at_])) {
    at_ = std::find_if_not(text_.begin() + start, text_.end(), [](char c) { return in_name(c); }) -
          text_.begin();
    token.kind = is_quote(peek(at_)) && is_string_prefix(text_.substr(start, at_ - start)) ? kString : kName;
    if (token.kind == kString) pass_string();
  } else {
    token.kind = kOperator;
    at_ = operator_end(at_);
  }
  token.text = text_.substr(start, at_ - start);
  if (token.kind == kName || token.kind == kOperator)
    token.packed = packed_word_at(text_, start, at_ - start);
  return token;
}

std::string_view Lexer::skip_block(int indent) {
  const size_t start = at_;
  for (int depth = 0;;) {
    size_t at = at_;
    for (; at < text_.size() && !kShapesBlocks[static_cast<uint8_t>(text_[at])]; ++at)
      depth += kBracketChange[static_cast<uint8_t>(text_[at])];
    at_ = at;
    if (at_ >= text_.size()) {
      if (depth != 0) reject("a bracket is not closed");
      indent_ = -1;
      return text_.substr(start);
    }
    switch (text_[at_]) {
      case '#': at_ = line_end(at_); continue;
      case '\'':
      case '"': pass_string(); continue;
      case '\\':
        if (peek(at_ + 1) != '\n') break;
        ++at_;
        ++line_;
        break;
      default: {
        if (depth > 0) {
          ++line_;
          break;
        }
        const size_t end = at_;
        start_line();
        if (indent_ <= indent) return text_.substr(start, end - start);
        continue;
      }
    }
    ++at_;
  }
}

}  // namespace hostfit::python
