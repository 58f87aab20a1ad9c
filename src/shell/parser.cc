// Words to commands.
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "shell/syntax.h"

namespace hostfit::shell {
namespace {

constexpr std::array kListEnds = {"then", "else", "elif", "fi", "do", "done", "esac", "}"};

template <typename... Parts>
Node node_of(Node::Kind kind, uint32_t line, Parts... parts) {
  Node node{kind, line};
  (node.parts.push_back(std::move(parts)), ...);
  return node;
}

}  // namespace

std::optional<Node> Parser::next() {
  if (text_.size() > kLongestScript) fail("it is longer than {} bytes", kLongestScript);
  skip_newlines();
  if (at_ == text_.size()) return std::nullopt;
  Node commands = list(true);
  if (!take_newline() && at_ != text_.size()) fail("its syntax is not understood");
  return commands;
}

bool Parser::take_keyword(std::string_view keyword) { return is_at_keyword(keyword) && take(keyword); }

void Parser::expect(std::string_view keyword) {
  if (!take_keyword(keyword)) fail("`{}` is missing", keyword);
}

void Parser::skip_newlines() {
  while (take_newline()) continue;
}

Node Parser::list(bool is_one_line) {
  const Nested nested(*this);
  Node all{Node::Kind::kList, line_};
  while (true) {
    is_one_line ? skip_blanks() : skip_newlines();
    if (at_ == text_.size() || peek() == ')' || peek() == ';' || peek() == '\n' ||
        std::ranges::any_of(kListEnds, [&](const char* end) { return is_at_keyword(end); }))
      return all;
    Node part = and_or();
    skip_blanks();
    if (take("&")) {
      part = node_of(Node::Kind::kBackground, part.line, part);
    } else if (peek() == ';' && peek(1) != ';' && peek(1) != '&') {
      take();
    }
    all.parts.push_back(std::move(part));
  }
}

Node Parser::and_or() {
  Node left = pipeline();
  // Each makes the tree one deeper.
  for (int length = 0;; ++length) {
    skip_blanks();
    const bool is_and = take("&&");
    if (!is_and && !take("||")) return left;
    if (length == kDeepestNesting) fail("a chain of commands is too long");
    skip_newlines();
    const uint32_t line = left.line;
    left = node_of(is_and ? Node::Kind::kAnd : Node::Kind::kOr, line, std::move(left), pipeline());
  }
}

Node Parser::pipeline() {
  const bool is_negated = take_keyword("!");
  Node all = node_of(Node::Kind::kPipe, line_);
  do {
    if (!all.parts.empty()) skip_newlines();
    all.parts.push_back(command());
    skip_blanks();
  } while (peek(1) != '|' && (take("|&") || take("|")));
  Node whole = all.parts.size() == 1 ? std::move(all.parts.front()) : std::move(all);
  const uint32_t line = whole.line;
  return is_negated ? node_of(Node::Kind::kNot, line, std::move(whole)) : whole;
}

Node Parser::command() {
  const Nested nested(*this);
  skip_blanks();
  const uint32_t line = line_;
  std::optional<Node> node = compound();
  if (!node) return simple();
  node->line = line;
  while (take_redirection(*node)) continue;
  return std::move(*node);
}

std::optional<Node> Parser::compound() {
  if (peek() == '(' && peek(1) == '(') {
    skip_balanced('(', ')');
    return Node{Node::Kind::kOpaque};
  }
  if (take("(")) {
    Node inner = node_of(Node::Kind::kSubshell, line_, list());
    if (!take(")")) fail("a ( is not closed");
    return inner;
  }
  if (take_keyword("{")) {
    Node inner = list();
    expect("}");
    return inner;
  }
  if (const bool is_while = take_keyword("while"); is_while || take_keyword("until")) {
    Node loop = node_of(is_while ? Node::Kind::kWhile : Node::Kind::kUntil, line_, list());
    loop.parts.push_back(loop_body());
    return loop;
  }
  if (take_keyword("function")) {
    Node function{.kind = Node::Kind::kFunction, .name = plain_text(word()).value_or("")};
    skip_blanks();
    function.is_only_bashs = take("()");
    skip_newlines();
    function.parts.push_back(command());
    return function;
  }
  if (take_keyword("if")) return rest_of_if();
  if (take_keyword("for")) return rest_of_for();
  if (take_keyword("case")) return rest_of_case();
  if (take_keyword("[[")) return rest_of_test();
  return std::nullopt;
}

Node Parser::rest_of_if() {
  const Nested nested(*this);
  Node choice{Node::Kind::kIf, line_};
  choice.parts.push_back(list());
  expect("then");
  choice.parts.push_back(list());
  if (take_keyword("elif")) {
    choice.parts.push_back(rest_of_if());
    return choice;
  }
  if (take_keyword("else")) choice.parts.push_back(list());
  expect("fi");
  return choice;
}

Node Parser::loop_body() {
  skip_blanks();
  take(";");
  skip_newlines();
  expect("do");
  Node body = list();
  expect("done");
  return body;
}

Node Parser::rest_of_for() {
  Node loop{Node::Kind::kFor};
  skip_blanks();
  if (peek() == '(') {
    skip_balanced('(', ')');
    loop.words = {{{.kind = Part::Kind::kOpaque}}};
  } else if (loop.name = plain_text(word()).value_or(""); take_keyword("in")) {
    for (skip_blanks(); is_at_word(); skip_blanks()) loop.words.push_back(word());
  } else {
    loop.words = {{{.kind = Part::Kind::kVariable, .is_quoted = true, .text = "@"}}};
  }
  loop.parts.push_back(loop_body());
  return loop;
}

Node Parser::rest_of_case() {
  Node all{.kind = Node::Kind::kCase, .words = {word()}};
  skip_newlines();
  expect("in");
  for (skip_newlines(); !take_keyword("esac"); skip_newlines()) {
    Node choice{Node::Kind::kChoice, line_};
    take("(");
    do {
      choice.words.push_back(word());
      skip_blanks();
    } while (take("|"));
    if (!take(")")) fail("a pattern lacks its )");
    choice.parts.push_back(list());
    if (!take(";;") && !is_at_keyword("esac")) fail("a choice does not end in ;;");
    all.parts.push_back(std::move(choice));
  }
  return all;
}

Node Parser::rest_of_test() {
  Node test{Node::Kind::kTest};
  for (skip_newlines(); !take_keyword("]]"); skip_newlines()) {
    if (is_at_word()) {
      test.words.push_back(word());
    } else {
      test.words.push_back({{.text = take("&&") ? "&&" : take("||") ? "||" : std::string(1, take())}});
    }
  }
  return test;
}

Node Parser::simple() {
  Node node{Node::Kind::kSimple, line_};
  const size_t start = at_;
  while (true) {
    if (take_redirection(node)) continue;
    if (!is_at_word() && !is_at_process()) break;
    node.words.push_back(word());
  }
  // After those, it begins one of bash's patterns.
  if (!node.words.empty() && peek() == '(' && !has_text("@!*+?", text_.substr(at_ - 1, 1))) {
    take();
    skip_blanks();
    if (node.words.size() != 1 || !take(")")) throw UnexpectedParenthesis();
    skip_newlines();
    Node function = node_of(Node::Kind::kFunction, node.line, command());
    function.name = plain_text(node.words[0]).value_or("");
    return function;
  }
  if (at_ == start) fail("its syntax is not understood");
  return node;
}

bool Parser::take_redirection(Node& node) {
  skip_blanks();
  const size_t digits = is_digit(peek()) ? 1 : 0;
  const bool takes_both = peek() == '&' && peek(1) == '>';
  if (!takes_both && ((peek(digits) != '<' && peek(digits) != '>') || peek(digits + 1) == '(')) return false;
  const bool is_standard = digits == 0 || peek() == '1';
  const bool is_input = digits == 0 || peek() == '0';
  const auto read_from = [&](Word text) {
    auto document = std::make_shared<Word>(std::move(text));
    if (is_input) std::tie(node.document, node.read) = std::pair(document, std::nullopt);
    return document;
  };
  at_ += takes_both ? 1 : digits;
  if (take("<<<")) {
    read_from(word())->push_back({.is_quoted = true, .text = "\n"});
  } else if (take("<<")) {
    const bool strips_tabs = take("-");
    Word end = word();
    documents_.push_back({std::move(end), strips_tabs, read_from({})});
  } else if (take("<&") || take("<>")) {
    word();
    read_from({{.kind = Part::Kind::kOpaque}});
  } else if (take("<")) {
    if (is_input) node.read = node.inputs.size();
    node.inputs.push_back(word());
  } else {
    const bool is_copy = take(">&");
    const bool appends = !is_copy && take(">>");
    if (!is_copy && !appends && !take(">|")) take();
    Word file = word();
    if (!is_copy && is_standard)
      std::tie(node.filled, node.appends) = std::pair(node.outputs.size(), appends);
    if (!is_copy) node.outputs.push_back(std::move(file));
    node.is_redirected |= is_standard;
  }
  return true;
}

}  // namespace hostfit::shell
