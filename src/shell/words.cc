// Characters to words: quotes, expansions, comments and here-documents.
#include "base/error.h"
#include "base/text.h"
#include "shell/syntax.h"

namespace hostfit::shell {
namespace {

constexpr std::string_view kWordEnds = " \t\n;&|<>()";

bool is_one_of(char c, std::string_view characters) { return has_text(characters, {&c, 1}); }

void add_text(Word& word, std::string_view text, bool is_quoted) {
  if (word.empty() || word.back().kind != Part::Kind::kText || word.back().is_quoted != is_quoted)
    word.push_back({.is_quoted = is_quoted});
  word.back().text += text;
}

}  // namespace

std::optional<std::string> plain_text(const Word& word) {
  std::string text;
  for (const Part& part : word) {
    if (part.kind != Part::Kind::kText) return std::nullopt;
    text += part.text;
  }
  return text;
}

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (++parser.depth_ > kDeepestNesting) fail("it is nested too deeply");
}

char Parser::take() {
  if (at_ == text_.size()) fail("it ends in the middle of a command");
  if (text_[at_] == '\n') ++line_;
  return text_[at_++];
}

bool Parser::take(std::string_view token) {
  if (!text_.substr(at_).starts_with(token)) return false;
  line_ += std::ranges::count(token, '\n');
  at_ += token.size();
  return true;
}

void Parser::skip_blanks() {
  while (take(" ") || take("\t") || take("\\\n")) continue;
  if (peek() == '#') at_ = std::min(text_.find('\n', at_), text_.size());
}

bool Parser::take_newline() {
  skip_blanks();
  if (!take("\n")) return false;
  for (const Document& document : std::exchange(documents_, {})) take_document(document);
  return true;
}

void Parser::take_document(const Document& document) {
  const std::string end = plain_text(document.end).value_or("");
  std::string body;
  while (at_ < text_.size()) {
    std::string_view line = cut(text_.substr(at_), "\n").first;
    at_ += line.size();
    take("\n");
    if (document.strips_tabs) line.remove_prefix(std::min(line.find_first_not_of('\t'), line.size()));
    if (line == end) break;
    body.append(line) += '\n';
  }
  Word& text = *document.text;
  if (std::ranges::any_of(document.end, &Part::is_quoted)) return add_text(text, body, true);
  // It is read as within double quotes, but for those themselves.
  Parser inner(body, line_, depth_);
  try {
    while (inner.at_ < body.size()) {
      inner.add_parts(text, "\"\\", true);
      if (inner.take("\\\"")) {
        add_text(text, "\\\"", true);
      } else if (inner.take("\\")) {
        inner.add_escaped(text, true);
      } else if (inner.take("\"")) {
        add_text(text, "\"", true);
      }
    }
  } catch (const Error&) {
    text = {{.kind = Part::Kind::kOpaque}};
  } catch (const UnexpectedParenthesis&) {
    text = {{.kind = Part::Kind::kOpaque}};
  }
}

bool Parser::is_at_word() const { return at_ < text_.size() && !is_one_of(peek(), kWordEnds); }

bool Parser::is_at_keyword(std::string_view keyword) {
  skip_blanks();
  return text_.substr(at_).starts_with(keyword) &&
         (at_ + keyword.size() == text_.size() || is_one_of(peek(keyword.size()), kWordEnds));
}

Word Parser::word() {
  skip_blanks();
  Word parts;
  const bool is_process = is_at_process();
  if (!is_process && !is_at_word()) fail("a word is missing");
  add_parts(parts, kWordEnds, false);
  // A process in the place of a file, or an array.
  if (is_process || (peek() == '(' && text_[at_ - 1] == '=')) {
    if (is_process) take();
    skip_balanced('(', ')');
    parts.push_back({.kind = Part::Kind::kOpaque, .operation = "("});
  }
  return parts;
}

void Parser::add_parts(Word& word, std::string_view ends, bool is_quoted) {
  const Nested nested(*this);
  while (at_ < text_.size() && !is_one_of(peek(), ends)) {
    if (take("\\")) {
      add_escaped(word, is_quoted);
    } else if (!is_quoted && take("'")) {
      add_text(word, "", true);
      for (char c = 0; (c = take()) != '\'';) add_text(word, {&c, 1}, true);
    } else if (take("\"")) {
      // "$@" alone may give no word at all.
      if (peek() == '"') add_text(word, "", true);
      add_parts(word, "\"", true);
      take();
    } else if (take("`")) {
      word.push_back(backquoted(is_quoted));
    } else if (take("$")) {
      add_expansion(word, is_quoted);
    } else {
      const char c = take();
      add_text(word, {&c, 1}, is_quoted);
    }
  }
}

void Parser::add_escaped(Word& word, bool is_quoted) {
  if (take("\n") || at_ == text_.size()) return;
  const char c = take();
  if (is_quoted && !is_one_of(c, "$`\"\\")) add_text(word, "\\", true);
  add_text(word, {&c, 1}, true);
}

// After a $.
void Parser::add_expansion(Word& word, bool is_quoted) {
  Part part{.kind = Part::Kind::kVariable, .is_quoted = is_quoted};
  if (peek() == '(' && peek(1) == '(') {
    skip_balanced('(', ')');
    part.kind = Part::Kind::kOpaque;
  } else if (take("(")) {
    part.kind = Part::Kind::kCommand;
    part.command = std::make_shared<const Node>(list());
    if (!take(")")) fail("a $( is not closed");
  } else if (peek() == '{') {
    part = braced(is_quoted);
  } else if (!is_quoted && take("'")) {
    for (char c = 0; (c = take()) != '\'';) {
      if (c == '\\') take();
    }
    part.kind = Part::Kind::kOpaque;
  } else if (is_digit(peek()) || is_one_of(peek(), "@*#?$!-")) {
    part.text = take();
  } else {
    while (in_word(peek())) part.text += take();
    if (part.text.empty()) return add_text(word, "$", is_quoted);
  }
  word.push_back(std::move(part));
}

Part Parser::braced(bool is_quoted) {
  Part part{.kind = Part::Kind::kVariable, .is_quoted = is_quoted};
  const auto start = std::pair(at_, line_);
  take();
  part.is_indirect = in_word(peek(1)) && take("!");
  if (is_one_of(peek(), "@*")) part.text = take();
  while (in_word(peek())) part.text += take();
  take("[0]");
  for (const char* operation : {":-", ":=", ":+", ":?", "##", "%%", "-", "=", "+", "?", "#", "%", ":"}) {
    if (part.operation.empty() && !part.text.empty() && take(operation)) part.operation = operation;
  }
  // Quotes around the whole do not make a pattern literal.
  if (!part.operation.empty()) add_parts(part.operand, "}", is_quoted && !is_one_of(part.operation[0], "#%"));
  if (!part.text.empty() && take("}")) return part;
  if (!part.operation.empty()) fail("a ${{ is not closed");
  std::tie(at_, line_) = start;
  skip_balanced('{', '}');
  return {.kind = Part::Kind::kOpaque, .is_quoted = is_quoted};
}

Part Parser::backquoted(bool is_quoted) {
  const uint32_t first_line = line_;
  std::string inner;
  for (char c = 0; (c = take()) != '`';) inner += c == '\\' && is_one_of(peek(), "$`\\") ? take() : c;
  return {.kind = Part::Kind::kCommand,
          .is_quoted = is_quoted,
          .command = std::make_shared<const Node>(Parser(inner, first_line, depth_).list())};
}

void Parser::skip_balanced(char open, char close) {
  int depth = 0;
  do {
    const char c = take();
    depth += c == open ? 1 : c == close ? -1 : 0;
  } while (depth > 0);
}

}  // namespace hostfit::shell
