#include "python/syntax/parser.h"

namespace hostfit::python {
namespace {

enum Strength : uint8_t {
  kNoOperator,
  kOrStrength,
  kAndStrength,
  kNotStrength,
  kCompareStrength,
  kBitOrStrength,
  kBitXorStrength,
  kBitAndStrength,
  kShiftStrength,
  kSumStrength,
  kProductStrength,
  kSignStrength,
  kPowerStrength,
};

Strength strength_of(uint64_t packed) {
  switch (packed) {
    case "or"_s: return kOrStrength;
    case "and"_s: return kAndStrength;
    case "<"_s:
    case ">"_s:
    case "<="_s:
    case ">="_s:
    case "=="_s:
    case "!="_s:
    case "in"_s:
    case "is"_s:
    case "not"_s: return kCompareStrength;
    case "|"_s: return kBitOrStrength;
    case "^"_s: return kBitXorStrength;
    case "&"_s: return kBitAndStrength;
    case "<<"_s:
    case ">>"_s: return kShiftStrength;
    case "+"_s:
    case "-"_s: return kSumStrength;
    case "*"_s:
    case "/"_s:
    case "//"_s:
    case "%"_s:
    case "@"_s: return kProductStrength;
    case "**"_s: return kPowerStrength;
    default: return kNoOperator;
  }
}

}  // namespace

bool Parser::at_expression() const {
  switch (token_.packed) {
    case "("_s:
    case "["_s:
    case "{"_s:
    case "-"_s:
    case "+"_s:
    case "~"_s:
    case "*"_s:
    case "..."_s: return true;
    case "in"_s:
    case "as"_s:
    case "from"_s: return false;
    default: return token_.kind < Token::Kind::kOperator;
  }
}

// The targets of a `for` stop short of `in`.
const Node* Parser::expression_list(bool targets) {
  const auto item = [&] { return targets && !at("*"_s) ? operation(kBitOrStrength) : element(); };
  const Node* first = item();
  if (!at(","_s)) return first;
  const size_t mark = pending_.size();
  pending_.push_back(first);
  while (accept(","_s) && at_expression()) pending_.push_back(item());
  return gather(Syntax::kTuple, mark);
}

// An expression that may be starred, a yield or an assignment.
const Node* Parser::element() {
  if (accept("*"_s)) return make(Syntax::kStar, {operation(kBitOrStrength)});
  if (at("yield"_s)) return yield();
  const Node* value = expression();
  if (!accept(":="_s)) return value;
  require(8, "`:=`");
  return make(Syntax::kWalrus, {value, expression()});
}

const Node* Parser::yield() {
  const Nesting nesting(*this);
  advance();
  saw_yield_ = true;
  if (accept("from"_s)) return make(Syntax::kYieldFrom, {expression()});
  return make(Syntax::kYield, {at_expression() ? expression_list() : make(Syntax::kNone)});
}

const Node* Parser::expression() {
  const Nesting nesting(*this);
  if (at("lambda"_s)) return lambda();
  const Node* value = operation(kOrStrength);
  if (!accept("if"_s)) return value;
  const Node* condition = operation(kOrStrength);
  expect("else"_s);
  return make(Syntax::kConditional, {condition, value, expression()});
}

const Node* Parser::lambda() {
  advance();
  const size_t mark = pending_.size();
  parameters(":"_s);
  Node* function = gather(Syntax::kFunction, mark);
  function->text = "<lambda>";
  function->code = arena_.make<Code>();
  function->code->body = make(Syntax::kReturn, {expression()});
  return function;
}

void Parser::parameters(uint64_t closer) {
  ParameterKind plain = ParameterKind::kPlain;
  do {
    if (at(closer)) break;
    if (accept("/"_s)) continue;
    ParameterKind kind = accept("**"_s) ? ParameterKind::kKeywords : plain;
    if (accept("*"_s)) {
      plain = ParameterKind::kKeywordOnly;
      kind = ParameterKind::kRest;
      if (at(","_s)) continue;
    }
    const std::string_view parameter_name = name();
    if (closer != ":"_s && accept(":"_s)) annotation();
    Node* parameter = named(Syntax::kParameter, parameter_name, {accept("="_s) ? expression() : nullptr});
    parameter->number = static_cast<uint64_t>(kind);
    pending_.push_back(parameter);
  } while (accept(","_s));
  expect(closer);
}

const Node* Parser::operand(int weakest) {
  const uint64_t packed = token_.packed;
  if (weakest <= kNotStrength && accept("not"_s)) return make(Syntax::kNot, {operation(kNotStrength)});
  if (accept("-"_s) || accept("+"_s) || accept("~"_s)) {
    return make(Syntax::kUnary, {operation(kSignStrength)}, packed);
  }
  if (accept("await"_s)) {  // a plain name until Python 3.7
    return at_expression() ? make(Syntax::kOpaque, {operation(kPowerStrength)}) : make(Syntax::kOpaque);
  }
  return primary();
}

// Operators that bind at least as strongly as `weakest`.
const Node* Parser::operation(int weakest) {
  const Nesting nesting(*this);
  const Node* left = operand(weakest);
  for (Strength strength{}; (strength = strength_of(token_.packed)) >= weakest;) {
    if (strength == kCompareStrength) {
      left = comparison(left);
      continue;
    }
    const uint64_t packed = token_.packed;
    advance();
    const Syntax kind = strength == kOrStrength    ? Syntax::kOr
                        : strength == kAndStrength ? Syntax::kAnd
                                                   : Syntax::kBinary;
    left = make(kind, {left, operation(strength == kPowerStrength ? kSignStrength : strength + 1)}, packed);
  }
  return left;
}

// `a < b < c` becomes `a < b and b < c`, and `a not in b` becomes `not a in b`.
const Node* Parser::comparison(const Node* left) {
  const Node* chain = nullptr;
  while (strength_of(token_.packed) == kCompareStrength) {
    bool negated = accept("not"_s);
    const uint64_t packed = token_.packed;
    if (negated && packed != "in"_s) reject();
    advance();
    if (packed == "is"_s) negated = accept("not"_s);
    const Node* right = operation(kBitOrStrength);
    const Node* link = make(Syntax::kCompare, {left, right}, packed);
    if (negated) link = make(Syntax::kNot, {link});
    chain = chain == nullptr ? link : make(Syntax::kAnd, {chain, link});
    left = right;
  }
  return chain;
}

const Node* Parser::primary() {
  for (const Node* value = atom();;) {
    if (accept("."_s)) {
      value = named(Syntax::kAttribute, name(), {value});
    } else if (accept("("_s)) {
      const size_t mark = pending_.size();
      pending_.push_back(value);
      arguments();
      value = gather(Syntax::kCall, mark);
    } else if (accept("["_s)) {
      const size_t mark = pending_.size();
      const Node* index = subscript();
      if (at(","_s)) {
        pending_.push_back(index);
        while (accept(","_s) && !at("]"_s)) pending_.push_back(subscript());
        index = gather(Syntax::kTuple, mark);
      }
      expect("]"_s);
      value = make(Syntax::kSubscript, {value, index});
    } else {
      return value;
    }
  }
}

// Up to and with the closing bracket.
void Parser::arguments() {
  do {
    if (at(")"_s)) break;
    const Node* argument = accept("**"_s)  ? make(Syntax::kDoubleStar, {expression()})
                           : accept("*"_s) ? make(Syntax::kStar, {expression()})
                                           : element();
    if (argument->kind == Syntax::kName && accept("="_s)) {
      argument = named(Syntax::kKeyword, argument->text, {expression()});
    } else if (at("for"_s) || at("async"_s)) {
      argument = comprehension(make(Syntax::kTuple, {argument}));
    }
    pending_.push_back(argument);
  } while (accept(","_s));
  expect(")"_s);
}

const Node* Parser::subscript() {
  const auto bound = [&] { return at_expression() ? element() : nullptr; };
  const Node* start = at(":"_s) ? nullptr : element();
  if (!accept(":"_s)) return start;
  return make(Syntax::kSlice, {start, bound(), accept(":"_s) ? bound() : nullptr});
}

const Node* Parser::atom() {
  if (token_.kind == Token::Kind::kString) return strings();
  if (token_.kind == Token::Kind::kNumber) return number();
  switch (token_.packed) {
    case "("_s: return display(Syntax::kTuple, ")"_s);
    case "["_s: return display(Syntax::kList, "]"_s);
    case "{"_s: return display(Syntax::kSet, "}"_s);
    case "..."_s: advance(); return make(Syntax::kOpaque);
    case "None"_s: advance(); return make(Syntax::kNone);
    case "True"_s: advance(); return make(Syntax::kBool, {}, 1);
    case "False"_s: advance(); return make(Syntax::kBool, {}, 0);
    default: return variable();
  }
}

const Node* Parser::display(Syntax kind, uint64_t closer) {
  advance();
  const size_t mark = pending_.size();
  if (kind == Syntax::kSet && (at(closer) || at("**"_s))) kind = Syntax::kDict;
  for (bool first = true; !at(closer); first = false) {
    if (kind == Syntax::kDict && accept("**"_s)) {
      const Node* unpacked = expression();
      pending_.insert(pending_.end(), {nullptr, unpacked});
    } else {
      pending_.push_back(element());
      if (first && kind == Syntax::kSet && at(":"_s)) kind = Syntax::kDict;
      if (kind == Syntax::kDict) {
        expect(":"_s);
        pending_.push_back(expression());
      }
    }
    if (first && (at("for"_s) || at("async"_s))) {
      const Node* whole = comprehension(gather(kind, mark));
      expect(closer);
      return whole;
    }
    if (first && kind == Syntax::kTuple && accept(closer)) {
      const Node* bracketed = pending_.back();
      pending_.pop_back();
      return bracketed;
    }
    if (!accept(","_s)) break;
  }
  expect(closer);
  return gather(kind, mark);
}

const Node* Parser::comprehension(const Node* display) {
  const size_t mark = pending_.size();
  pending_.push_back(display);
  for (;;) {
    accept("async"_s);
    if (accept("for"_s)) {
      const Node* target = expression_list(true);
      expect("in"_s);
      pending_.push_back(make(Syntax::kForClause, {target, operation(kOrStrength)}));
    } else if (accept("if"_s)) {
      pending_.push_back(operation(kOrStrength));
    } else {
      return gather(Syntax::kComprehension, mark);
    }
  }
}

}  // namespace hostfit::python
