// Statements.
#include "python/syntax/parser.h"

#include <array>

#include "base/encoding.h"
#include "base/error.h"
#include "base/search.h"
#include "base/text.h"
#include "python/summary/decisive.h"
#include "python/syntax/encoding.h"

namespace hostfit::python {
namespace {

constexpr size_t kSyntaxBytes = size_t{128} << 20;
constexpr size_t kSourceBytes = size_t{64} << 20;

int bracket_change(const Token& token) {
  if (token.kind != Token::Kind::kOperator) return 0;
  return has_text("([{", token.text) ? 1 : has_text(")]}", token.text) ? -1 : 0;
}

bool ends_line(const Token& token) {
  return token.kind == Token::Kind::kNewline || token.kind == Token::Kind::kEnd;
}

// As UTF-8 with plain line ends.
std::string_view plain_source(std::string_view text, Arena& arena) {
  if (text.size() > kSourceBytes) fail("the source is larger than {} MiB", kSourceBytes >> 20);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (const auto decoded = decode_declared_encoding(text)) text = arena.copy(*decoded);
  if (text.find('\0') != std::string_view::npos) fail("it holds a null byte");
  // CPython overlooks other bytes in a comment.
  for (const std::string_view line : is_utf8(text) ? std::vector<std::string_view>() : words(text, "\n")) {
    if (!is_utf8(cut(line, "#").first)) fail("it is neither UTF-8 nor in an encoding that it declares");
  }
  if (text.find('\r') != std::string_view::npos) {
    text = arena.copy(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"));
  }
  return text;
}

}  // namespace

const Node& parse_module(std::string_view text, Arena& arena, const Limits& limits) {
  return *Parser(Lexer(plain_source(text, arena), 1), arena, limits.nesting).module();
}

size_t count_name(std::string_view text, std::string_view name) {
  if (!has_bytes(text, name)) return 0;
  size_t count = 0;
  Lexer lexer(text, 1);
  lexer.start_within_line(0);
  try {
    for (Token token = lexer.next(); token.kind != Token::Kind::kEnd; token = lexer.next()) {
      if (token.kind != Token::Kind::kName) continue;
      const std::string_view rest(token.text.begin(), text.end());
      if (rest.starts_with(name) && (rest.size() == name.size() || !in_word(rest[name.size()]))) ++count;
    }
  } catch (const Error&) {
    return SIZE_MAX;
  }
  return count;
}

void check_syntax(std::string_view text, int minor, const Limits& limits) {
  Arena arena;
  Parser parser(Lexer(plain_source(text, arena), 1), arena, limits.nesting);
  parser.check_for(minor);
  parser.module();
}

const Node& parse_body(Code& code, const Limits& limits) {
  if (const Node* known = code.body) return *known;
  const std::scoped_lock lock(code.arena->lock());
  if (const Node* known = code.body) return *known;
  // The text was last read long ago, and mostly on another core.
  constexpr size_t kCacheLine = 64, kPrefetched = 16 * kCacheLine;
  for (size_t at = 0; at < std::min(code.text.size(), kPrefetched); at += kCacheLine)
    __builtin_prefetch(&code.text[at]);
  Lexer lexer(code.text, code.line);
  lexer.start_within_line(0);
  Parser parser(lexer, *code.arena, limits.nesting);
  const Node* body = parser.function_body();
  code.is_generator = parser.saw_yield();
  code.body = body;
  return *body;
}

Parser::Nesting::Nesting(Parser& parser) : parser_(parser) {
  if (parser.levels_left_ == 0) fail("line {}: nested too deeply (--limit nesting=N)", parser.token_.line);
  --parser.levels_left_;
}

void Parser::reject() const { fail("line {}: invalid syntax", token_.line); }

void Parser::require(int minor, std::string_view feature) const {
  if (checked_minor_ && *checked_minor_ < minor)
    fail("line {}: {} needs Python 3.{}", token_.line, feature, minor);
}

bool Parser::accept(uint64_t packed) {
  if (!at(packed)) return false;
  advance();
  return true;
}

void Parser::expect(uint64_t packed) {
  if (!accept(packed)) reject();
}

std::string_view Parser::name() {
  if (token_.kind != Token::Kind::kName) reject();
  // Beside its node, where the evaluator's core finds it without waiting for memory.
  const std::string_view text = arena_.copy(token_.text);
  advance();
  return text;
}

// Nearly half of all nodes are names, and most of those are repeated. So a name's `line` is that of any use.
const Node* Parser::variable() {
  const Node*& recent = recent_variables_[StringHash()(token_.text) % recent_variables_.size()];
  if (recent == nullptr || recent->text != token_.text) return recent = named(Syntax::kName, name());
  advance();
  return recent;
}

Node* Parser::make(Syntax kind, std::initializer_list<const Node*> parts, uint64_t number) {
  if (arena_.used() - used_before_ > kSyntaxBytes) fail("its syntax takes over {} MiB", kSyntaxBytes >> 20);
  Node* node = arena_.make<Node>();
  node->kind = kind;
  node->line = statement_line_;
  node->parts = arena_.copy<const Node*>(parts);
  node->number = number;
  return node;
}

Node* Parser::named(Syntax kind, std::string_view text, std::initializer_list<const Node*> parts) {
  Node* node = make(kind, parts);
  node->text = text;
  return node;
}

Node* Parser::gather(Syntax kind, size_t mark) {
  Node* node = make(kind);
  node->parts = arena_.copy<const Node*>(std::span(pending_).subspan(mark));
  pending_.resize(mark);
  return node;
}

const Node* Parser::module() {
  keeps_annotations_ = !checked_minor_;
  const Node* body = block(0);
  if (token_.kind != Token::Kind::kEnd) reject();
  return body;
}

const Node* Parser::function_body() {
  statement_line_ = token_.line;
  const Node* body = suite(0);
  if (token_.kind != Token::Kind::kEnd) reject();
  return body;
}

const Node* Parser::block(int indent) {
  const Nesting nesting(*this);
  const size_t mark = pending_.size();
  while (token_.indent == indent) {
    statement_line_ = token_.line;
    if (const Node* statement = compound_statement()) {
      add_statement(statement);
    } else {
      simple_statements();
    }
  }
  if (token_.indent > indent) reject();
  const Node* made = gather(Syntax::kBlock, mark);
  mark_decisive(*made, indent == 0);
  return made;
}

void Parser::add_statement(const Node* statement) {
  if (statement != nullptr) pending_.push_back(statement);
  pending_.insert(pending_.end(), annotations_.begin(), annotations_.end());
  annotations_.clear();
}

// Typed code has about as many nodes in its annotations as elsewhere, and most are never evaluated.
void Parser::skip_annotation() {
  if (!at_expression() && !at("*"_s)) reject();
  for (int depth = 0; !ends_line(token_);) {
    if (at("lambda"_s)) {
      expression();
      continue;
    }
    if (depth == 0 && (at(","_s) || at(")"_s) || at("="_s) || at(":"_s) || at(";"_s))) return;
    if (at("("_s) || at("["_s) || at("{"_s)) ++depth;
    if (at(")"_s) || at("]"_s) || at("}"_s)) --depth;
    advance();
  }
}

void Parser::annotation() {
  if (!keeps_annotations_ && !checked_minor_) return skip_annotation();
  const Node* value = element();
  if (keeps_annotations_ && (value->kind == Syntax::kBinary || value->kind == Syntax::kSubscript))
    annotations_.push_back(make(Syntax::kAnnotation, {value}));
}

// The colon and the body of a statement that stands at `indent`.
const Node* Parser::suite(int indent) {
  const uint32_t header_line = statement_line_;
  const Node* body = nullptr;
  expect(":"_s);
  if (token_.kind == Token::Kind::kNewline) {
    advance();
    if (token_.indent <= indent) reject();
    body = block(token_.indent);
  } else {
    const size_t mark = pending_.size();
    simple_statements();
    body = gather(Syntax::kBlock, mark);
  }
  statement_line_ = header_line;
  return body;
}

const Node* Parser::clause(uint64_t keyword, int indent) {
  return token_.indent == indent && accept(keyword) ? suite(indent) : nullptr;
}

// Null when the statement is a simple one.
const Node* Parser::compound_statement() {
  const int indent = token_.indent;
  switch (token_.packed) {
    case "if"_s: return if_statement(indent);
    case "try"_s: return try_statement(indent);
    case "with"_s: return with_statement(indent);
    case "match"_s: return line_ends_in_colon() ? match_statement(indent) : nullptr;
    case "while"_s:
      advance();
      return make(Syntax::kWhile, {element(), suite(indent), clause("else"_s, indent)});
    case "for"_s: {
      advance();
      const Node* target = expression_list(true);
      expect("in"_s);
      return make(Syntax::kFor, {target, expression_list(), suite(indent), clause("else"_s, indent)});
    }
    case "async"_s:
      if (Lexer(lexer_).next().kind != Token::Kind::kName) return nullptr;
      if (Lexer(lexer_).next().packed != "def"_s) {
        const Nesting nesting(*this);
        advance();
        return compound_statement();
      }
      [[fallthrough]];
    case "@"_s:
    case "def"_s:
    case "class"_s: {
      const Node* defined = definition(indent);
      return make(Syntax::kAssign, {defined, named(Syntax::kName, defined->text)});
    }
    default: return nullptr;
  }
}

const Node* Parser::if_statement(int indent) {
  Node* first = nullptr;
  Node* last = nullptr;
  do {
    statement_line_ = token_.line;
    advance();
    Node* branch = make(Syntax::kIf, {element(), suite(indent), nullptr});
    if (last != nullptr) last->parts[2] = branch;
    if (first == nullptr) first = branch;
    last = branch;
  } while (token_.indent == indent && at("elif"_s));
  last->parts[2] = clause("else"_s, indent);
  return first;
}

const Node* Parser::try_statement(int indent) {
  advance();
  const size_t mark = pending_.size();
  // Parsing grows `pending_`, so it must be over before the end is taken.
  const Node* body = suite(indent);
  pending_.insert(pending_.end(), {body, nullptr, nullptr});
  while (token_.indent == indent && accept("except"_s)) {
    if (accept("*"_s)) require(11, "`except*`");
    const bool is_bracketed = at("("_s);
    const Node* type = at(":"_s) ? nullptr : expression_list();
    if (type != nullptr && type->kind == Syntax::kTuple && !is_bracketed)
      require(14, "a list of classes without brackets");
    const std::string_view alias = accept("as"_s) ? name() : "";
    pending_.push_back(named(Syntax::kHandler, alias, {type, suite(indent)}));
  }
  Node* statement = gather(Syntax::kTry, mark);
  statement->parts[1] = clause("else"_s, indent);
  statement->parts[2] = clause("finally"_s, indent);
  return statement;
}

bool Parser::line_ends_in_colon() const {
  Lexer ahead = lexer_;
  uint64_t last = 0;
  for (Token token = ahead.next(); !ends_line(token); token = ahead.next()) last = token.packed;
  return last == ":"_s;
}

// Tells `with (a as b, c):` from `with (a).b():`.
bool Parser::brackets_hold_with_items() const {
  Lexer ahead = lexer_;
  for (int depth = 1; depth > 0;) {
    const Token token = ahead.next();
    if (ends_line(token) || (depth == 1 && token.packed == "yield"_s)) return false;
    depth += bracket_change(token);
  }
  return ahead.next().packed == ":"_s;
}

const Node* Parser::with_statement(int indent) {
  advance();
  const bool bracketed = at("("_s) && brackets_hold_with_items() && accept("("_s);
  Node* first = nullptr;
  Node* last = nullptr;
  do {
    Node* item = make(Syntax::kWith, {element(), accept("as"_s) ? primary() : nullptr, nullptr});
    if (last != nullptr) last->parts[2] = item;
    if (first == nullptr) first = item;
    last = item;
  } while (accept(","_s) && !at(")"_s));
  if (bracketed) expect(")"_s);
  last->parts[2] = suite(indent);
  return first;
}

// Each case becomes a branch under a condition that is not known.
const Node* Parser::match_statement(int indent) {
  require(10, "`match`");
  advance();
  Node* subject = make(Syntax::kBlock, {expression_list(), nullptr});
  expect(":"_s);
  advance();
  const int case_indent = token_.indent;
  if (case_indent <= indent || !at("case"_s)) reject();
  const Node** slot = &subject->parts[1];
  while (token_.indent == case_indent && accept("case"_s)) {
    for (int depth = 0; depth > 0 || !at(":"_s); advance()) {
      if (ends_line(token_)) reject();
      depth += bracket_change(token_);
    }
    Node* branch = make(Syntax::kIf, {make(Syntax::kOpaque), suite(case_indent), nullptr});
    *slot = branch;
    slot = &branch->parts[2];
  }
  return subject;
}

void Parser::skip_type_parameters() {
  if (!at("["_s)) return;
  require(12, "a type parameter");
  int depth = 0;
  do {
    if (ends_line(token_)) reject();
    depth += bracket_change(token_);
    advance();
  } while (depth > 0);
}

// A function or class as an expression, with its name in `text`.
const Node* Parser::definition(int indent) {
  const Nesting nesting(*this);
  if (accept("@"_s)) {
    const Node* decorator = element();
    advance();
    const Node* defined = definition(indent);
    return named(Syntax::kDecorated, defined->text, {decorator, defined});
  }
  const bool is_async = accept("async"_s);
  const bool is_class = accept("class"_s);
  if (!is_class) expect("def"_s);
  const std::string_view defined_name = name();
  skip_type_parameters();
  const size_t mark = pending_.size();
  Node* node = nullptr;
  if (is_class) {
    pending_.push_back(nullptr);
    if (accept("("_s)) arguments();
    node = gather(Syntax::kClass, mark);
    node->parts[0] = suite(indent);
  } else {
    expect("("_s);
    parameters(")"_s);
    if (accept("->"_s)) annotation();
    if (!at(":"_s)) reject();
    node = gather(Syntax::kFunction, mark);
    if (checked_minor_) {
      suite(indent);
    } else {
      const std::string_view from_colon(token_.text.begin(), lexer_.skip_block(indent).end());
      node->code = arena_.make<Code>(from_colon, token_.line, &arena_, is_async);
      advance();
    }
  }
  node->text = defined_name;
  return node;
}

void Parser::simple_statements() {
  do {
    add_statement(simple_statement());
  } while (accept(";"_s) && !ends_line(token_));
  if (!ends_line(token_)) reject();
  advance();
}

// Null for a statement that does nothing.
const Node* Parser::simple_statement() {
  const size_t mark = pending_.size();
  const uint64_t keyword = token_.packed;
  switch (keyword) {
    case "pass"_s: advance(); return nullptr;
    case "break"_s: advance(); return make(Syntax::kBreak);
    case "continue"_s: advance(); return make(Syntax::kContinue);
    case "del"_s: advance(); return make(Syntax::kDelete, {expression_list()});
    case "from"_s: return import_from();
    case "return"_s:
      advance();
      return make(Syntax::kReturn, {at_expression() ? expression_list() : make(Syntax::kNone)});
    case "raise"_s:
      advance();
      return make(Syntax::kRaise,
                  {at_expression() ? expression() : nullptr, accept("from"_s) ? expression() : nullptr});
    case "assert"_s: {
      advance();
      const Node* condition = element();
      return make(Syntax::kAssert, {condition, accept(","_s) ? expression() : nullptr});
    }
    case "global"_s:
    case "nonlocal"_s:
    case "import"_s:
      do {
        advance();
        pending_.push_back(imported_name());
      } while (at(","_s));
      if (keyword == "import"_s) return gather(Syntax::kBlock, mark);
      return gather(keyword == "global"_s ? Syntax::kGlobal : Syntax::kNonlocal, mark);
    case "type"_s:
      if (Lexer ahead = lexer_; ahead.next().kind == Token::Kind::kName) {
        if (const uint64_t after = ahead.next().packed; after != "="_s && after != "["_s) break;
        require(12, "`type`");
        advance();
        const Node* target = named(Syntax::kName, name());
        while (!ends_line(token_) && !at(";"_s)) advance();
        return make(Syntax::kAssign, {make(Syntax::kOpaque), target});
      }
      break;
    default: break;
  }
  return assignment();
}

const Node* Parser::assignment() {
  const Node* value = expression_list();
  if (accept(":"_s)) {
    annotation();
    if (!at("="_s)) return nullptr;
  }
  if (at("="_s)) {
    const size_t mark = pending_.size();
    pending_.push_back(nullptr);
    while (accept("="_s)) {
      pending_.push_back(value);
      value = expression_list();
    }
    pending_[mark] = value;
    return gather(Syntax::kAssign, mark);
  }
  if (token_.kind == Token::Kind::kOperator && token_.text.ends_with('=')) {
    const uint64_t operation = token_.packed >> 8;
    advance();
    return make(Syntax::kAugmented, {value, expression_list()}, operation);
  }
  // As a statement, a name needs its own line.
  if (value->kind == Syntax::kName) return named(Syntax::kName, value->text);
  return value->kind == Syntax::kStr ? nullptr : value;
}

std::string_view Parser::dotted_name() {
  const std::string_view first = name();
  if (!at("."_s)) return first;
  std::string dotted(first);
  while (accept("."_s)) dotted.append(".").append(name());
  return arena_.copy(dotted);
}

const Node* Parser::imported_name() {
  const std::string_view imported = dotted_name();
  return named(Syntax::kImport, imported, {accept("as"_s) ? named(Syntax::kName, name()) : nullptr});
}

const Node* Parser::import_from() {
  advance();
  size_t dots = 0;
  for (; at("."_s) || at("..."_s); advance()) dots += token_.text.size();
  const std::string_view source = dots > 0 && at("import"_s) ? "" : dotted_name();
  expect("import"_s);
  const size_t mark = pending_.size();
  if (!accept("*"_s)) {
    const bool bracketed = accept("("_s);
    do {
      pending_.push_back(imported_name());
    } while (accept(","_s) && !at(")"_s));
    if (bracketed) expect(")"_s);
  }
  Node* statement = gather(Syntax::kImportFrom, mark);
  if (source == "__future__" && std::ranges::count(statement->parts, "annotations", &Node::text) != 0)
    keeps_annotations_ = false;
  statement->text = source;
  statement->number = dots;
  return statement;
}

}  // namespace hostfit::python
