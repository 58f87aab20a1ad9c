// Numbers, strings and f-strings.
#include <charconv>

#include "base/text.h"
#include "python/syntax/parser.h"

namespace hostfit::python {
namespace {

// Nothing when an escape gives a character beyond ASCII, whose length in bytes would mislead.
std::optional<std::string> without_escapes(std::string_view text, bool bytes) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || at + 1 == text.size()) {
      plain += text[at];
      continue;
    }
    const char letter = text[++at];
    if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
      plain += kMeanings[index];
    } else if (letter == 'x' || is_digit(letter)) {
      const std::string_view digits = letter == 'x' ? text.substr(at + 1, 2) : text.substr(at, 3);
      unsigned code = 0;
      const auto read = std::from_chars(digits.begin(), digits.end(), code, letter == 'x' ? 16 : 8);
      if (read.ec != std::errc() || (code > 127 && !bytes)) return std::nullopt;
      plain += static_cast<char>(code);
      at = read.ptr - text.begin() - 1;
    } else if (!bytes && (letter == 'u' || letter == 'U' || letter == 'N')) {
      return std::nullopt;
    } else if (letter != '\n') {
      plain.append({'\\', letter});
    }
  }
  return plain;
}

}  // namespace

const Node* Parser::number() {
  const std::string digits = replace_all(token_.text, "_", "");
  advance();
  const char letter = digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 0x20) : '\0';
  const int base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
  const char* end = digits.data() + digits.size();
  int64_t value = 0;
  const auto read = std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, value, base);
  return read.ec == std::errc() && read.ptr == end ? make(Syntax::kInt, {}, value) : make(Syntax::kOpaque);
}

const Node* Parser::text_piece(std::string_view text, bool raw, bool bytes) {
  if (!raw && text.find('\\') != std::string_view::npos) {
    const auto plain = without_escapes(text, bytes);
    if (!plain) return make(Syntax::kOpaque);
    text = arena_.copy(*plain);
  }
  return named(bytes ? Syntax::kBytes : Syntax::kStr, text);
}

const Node* Parser::field(std::string_view source, std::string_view format) {
  source = trim(source);
  const bool shows_itself = source.ends_with('=');
  if (shows_itself) source.remove_suffix(1);
  Lexer lexer(source, token_.line);
  lexer.start_within_line(1);
  Parser parser(lexer, arena_, levels_left_);
  parser.statement_line_ = statement_line_;
  const Node* value = parser.expression_list();
  if (shows_itself) return make(Syntax::kOpaque, {value});
  if (format == "!r") return make(Syntax::kRepr, {value});
  return format.empty() || format == "!s" ? value : make(Syntax::kOpaque, {value});
}

void Parser::format_pieces(std::string_view text, bool raw) {
  const Lexer scanner(text, token_.line);
  for (size_t at = 0; at < text.size();) {
    const size_t brace = std::min(text.find_first_of("{}", at), text.size());
    const bool doubled = brace + 1 < text.size() && text[brace + 1] == text[brace];
    const std::string_view literal = text.substr(at, brace - at + (doubled ? 1 : 0));
    if (!literal.empty()) pending_.push_back(text_piece(literal, raw, false));
    if (brace == text.size()) return;
    if (doubled) {
      at = brace + 2;
      continue;
    }
    if (text[brace] == '}') reject();
    at = scanner.field_end(brace + 1);
    if (!raw && literal.ends_with("\\N")) continue;
    const size_t end = scanner.field_expression_end(brace + 1);
    pending_.push_back(field(text.substr(brace + 1, end - brace - 1), text.substr(end, at - 1 - end)));
  }
}

// Strings that stand side by side.
const Node* Parser::strings() {
  const size_t mark = pending_.size();
  bool plain = true;
  bool opaque = false;
  for (; token_.kind == Token::Kind::kString; advance()) {
    std::string_view text = token_.text;
    const std::string prefix = lower_case(text.substr(0, text.find(text.back())));
    text.remove_prefix(prefix.size());
    const size_t quotes = text.size() >= 6 && text[1] == text[0] && text[2] == text[0] ? 3 : 1;
    text = text.substr(quotes, text.size() - 2 * quotes);
    const bool raw = has_text(prefix, "r");
    const bool bytes = has_text(prefix, "b");
    if (has_text(prefix, "f")) {
      format_pieces(text, raw);
      plain = false;
    } else {
      opaque = opaque || has_text(prefix, "t") || (bytes && pending_.size() > mark);
      pending_.push_back(text_piece(text, raw, bytes));
    }
  }
  if (!opaque && (!plain || pending_.size() != mark + 1)) return gather(Syntax::kFormat, mark);
  const Node* only = opaque ? make(Syntax::kOpaque) : pending_.back();
  pending_.resize(mark);
  return only;
}

}  // namespace hostfit::python
