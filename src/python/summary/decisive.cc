#include "python/summary/decisive.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"
#include "python/syntax/lexer.h"

namespace hostfit::python {
namespace {

using Names = std::vector<std::string_view>;

constexpr int kDeepestCall = 6;
constexpr size_t kMostNames = 64;

// In the statement's blocks and branches, not too far down.
bool holds(const Node* statement, Syntax kind, int depth = 0) {
  if (statement == nullptr) return false;
  if (statement->kind != Syntax::kBlock && statement->kind != Syntax::kIf) return statement->kind == kind;
  return depth < kDeepestCall &&
         std::ranges::any_of(
             statement->parts, [&](const Node* each) { return holds(each, kind, depth + 1); });
}

bool guards(const Node& statement, Syntax kind) {
  return statement.kind == Syntax::kIf && holds(&statement, kind);
}

bool is_comparison(const Node& condition) {
  const Node* last = &condition;
  while (last->kind == Syntax::kNot || last->kind == Syntax::kAnd || last->kind == Syntax::kOr)
    last = last->parts.back();
  return last->kind == Syntax::kCompare && last->number != "is"_s && last->number != "in"_s;
}

void add_names(const Node& expression, Names& names, int depth = 0) {
  if (expression.kind == Syntax::kName && names.size() < kMostNames) add_once(names, expression.text);
  if (depth == kDeepestCall || expression.kind == Syntax::kClass) return;
  for (const Node* part : expression.parts) {
    if (part != nullptr) add_names(*part, names, depth + 1);
  }
}

bool assigns_any(const Node& statement, const Names& names) {
  const auto is_wanted = [&](const Node* target) {
    return target->kind == Syntax::kName && contains(names, target->text);
  };
  return std::ranges::any_of(statement.parts.subspan(1), [&](const Node* target) {
    return is_wanted(target) ||
           (target->kind == Syntax::kTuple && std::ranges::any_of(target->parts, is_wanted));
  });
}

bool is_definition(const Node& value) {
  return value.kind == Syntax::kFunction || value.kind == Syntax::kClass || value.kind == Syntax::kDecorated;
}

}  // namespace

bool may_raise(const Node& statement) {
  return statement.kind == Syntax::kAssert || guards(statement, Syntax::kRaise);
}

bool raises_by_comparison(const Node& statement) {
  if (!statement.is_decisive || !guards(statement, Syntax::kRaise)) return false;
  const Node& condition = statement[0].kind == Syntax::kNot ? statement[0][0] : statement[0];
  // A call with two arguments may compare them, unless it is a test of type.
  return is_comparison(condition) ||
         (condition.kind == Syntax::kCall && condition.parts.size() > 2 &&
          !contains(std::array{"isinstance", "issubclass", "hasattr"}, condition[0].text));
}

bool may_leave(const Node& statement) {
  // Each with whether a loop of the statement's own lies around it.
  llvm::SmallVector<std::pair<const Node*, bool>, 32> pending = {{&statement, false}};
  while (!pending.empty()) {
    const auto [node, is_in_loop] = pending.back();
    pending.pop_back();
    const Syntax kind = node != nullptr ? node->kind : Syntax::kOpaque;
    if (kind == Syntax::kReturn || kind == Syntax::kYield || kind == Syntax::kYieldFrom) return true;
    if (!is_in_loop && (kind == Syntax::kBreak || kind == Syntax::kContinue)) return true;
    if (kind != Syntax::kBlock && kind < Syntax::kIf) continue;
    const size_t body = kind == Syntax::kWhile ? 1 : kind == Syntax::kFor ? 2 : SIZE_MAX;
    for (size_t index = 0; index < node->parts.size(); ++index)
      pending.emplace_back(node->parts[index], is_in_loop || index == body);
  }
  return false;
}

void mark_decisive(const Node& block, bool is_at_top) {
  Names wanted;
  for (size_t index = block.parts.size(); index-- > 0;) {
    const Node& statement = block[index];
    if (statement.kind == Syntax::kAssign) {
      statement.is_decisive = !is_definition(statement[0]) &&
                              ((is_at_top && is_comparison(statement[0])) || assigns_any(statement, wanted));
    } else {
      statement.is_decisive = may_raise(statement) || guards(statement, Syntax::kImport) ||
                              guards(statement, Syntax::kImportFrom);
    }
    if (statement.is_decisive && index > 0) add_names(statement[0], wanted);
  }
}

}  // namespace hostfit::python
