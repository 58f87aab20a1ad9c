#include "python/summary/writes.h"

#include <array>

#include "python/evaluation/evaluator.h"

namespace hostfit::python {
namespace {

// The methods of list, set and dict that change them.
constexpr auto kChangers = std::to_array<std::string_view>(
    {"append", "add", "extend", "update", "insert", "pop", "popitem", "remove", "discard", "clear",
     "setdefault", "sort", "reverse", "difference_update", "intersection_update", "__setitem__",
     "__delitem__"});
// Built-in functions that only read what they are given.
constexpr auto kReaders = std::to_array<std::string_view>(
    {"isinstance", "issubclass", "len",       "getattr", "hasattr", "type",     "repr",
     "str",        "int",        "bool",      "hash",    "id",      "dir",      "list",
     "tuple",      "set",        "frozenset", "dict",    "sorted",  "reversed", "enumerate",
     "zip",        "any",        "all",       "min",     "max",     "callable", "print"});

bool is_container(const Value& value) { return value.is_sequence() || value.is(Type::kDict); }

bool is_call_of(const Node& node, std::string_view builtin) {
  return node.kind == Syntax::kCall && node[0].kind == Syntax::kName && node[0].text == builtin;
}

bool has_holder(const Node& node) {
  return node.kind == Syntax::kAttribute || node.kind == Syntax::kSubscript;
}

}  // namespace

// One body, with the functions that are defined in it.
class Writes::Scan {
 public:
  Scan(Writes& writes, Frame& scope, const Function* function)
      : writes_(writes), scope_(scope), function_(function) {}

  // Gives whether it may change what it was given.
  bool run(const Node& body) {
    // A list, since a chain of `elif` nests without bound.
    for (pending_ = {&body}; !pending_.empty();) {
      const Node& node = *pending_.back();
      pending_.pop_back();
      visit(node);
      std::ranges::copy_if(node.parts, std::back_inserter(pending_), [](const Node* part) { return part; });
    }
    if (changes_local_) {
      for (const Node* name : names_) {
        if (const Value value = resolve(*name); is_container(value) || value.is(Type::kInstance))
          Heap::make_stale(value);
      }
    }
    return changes_arguments_ || changes_local_;
  }

 private:
  Value resolve(const Node& name) const {
    return value_named(name, scope_, function_ != nullptr ? function_->owner : nullptr);
  }

  bool is_parameter(const Node& name) const {
    return function_ != nullptr && name.kind == Syntax::kName &&
           std::ranges::count(function_->definition->parts, name.text, &Node::text) != 0;
  }

  void visit(const Node& node) {
    switch (node.kind) {
      case Syntax::kName: return names_.push_back(&node);
      case Syntax::kCall: return call(node);
      case Syntax::kGlobal:
      case Syntax::kNonlocal: return declare(node);
      case Syntax::kAssign:
        for (const Node* target : node.parts.subspan(1)) assign(*target);
        return;
      case Syntax::kAugmented:
        if (is_container(resolve(node[0]))) change(node[0]);
        return assign(node[0]);
      case Syntax::kDelete:
      case Syntax::kWalrus:
      case Syntax::kFor: return assign(node[0]);
      case Syntax::kWith: return node.parts[1] != nullptr ? assign(node[1]) : void();
      case Syntax::kImport: return bind(node.parts[0] != nullptr ? node[0].text : cut(node.text, ".").first);
      case Syntax::kImportFrom:
        if (node.parts.empty()) scope_.globals->stale = true;
        return;
      case Syntax::kReturn:
        // Its caller gets an unknown value, and may write through that.
        if (const Value result = resolve(node[0]); is_container(result)) Heap::make_stale(result);
        return;
      case Syntax::kFunction:
        if (function_ == nullptr) return;
        if (const Node* inner = writes_.reach_.syntax_of(*node.code)) pending_.push_back(inner);
        return;
      default: return;
    }
  }

  void bind(std::string_view name) {
    if (function_ == nullptr) Heap::make_stale(*scope_.locals, name);
  }

  void declare(const Node& statement) {
    for (const Node* name : statement.parts) {
      if (statement.kind == Syntax::kGlobal) Heap::make_stale(*scope_.globals, name->text);
      for (Frame* frame = &scope_; frame != nullptr && statement.kind == Syntax::kNonlocal;
           frame = frame->enclosing) {
        if (frame->function != nullptr) Heap::make_stale(*frame->locals, name->text);
      }
    }
  }

  void assign(const Node& target) {
    if (target.kind == Syntax::kName) return bind(target.text);
    if (target.kind == Syntax::kSubscript) return change(target[0]);
    if (target.kind == Syntax::kAttribute) return set(target[0], target.text);
    for (const Node* part : target.parts) {
      if (part != nullptr) assign(*part);
    }
  }

  void set(const Node& holder, std::string_view name) {
    const Value object = is_parameter(holder) ? Value() : resolve(holder);
    if (object.is_object()) return Heap::make_stale(*object.object->attributes, name);
    const bool is_receiver = is_parameter(holder) && function_->owner != nullptr &&
                             function_->definition->parts[0]->text == holder.text;
    if (!is_receiver) writes_.note_attribute(name);
    change(holder);
  }

  // The nearest thing on the way to the value that is known, or else the variable that the way starts at.
  std::pair<const Node*, Value> nearest(const Node& expression) const {
    const Node* node = &expression;
    while (has_holder(*node) && !resolve(*node).is_set()) node = node->parts[0];
    return {node, is_parameter(*node) ? Value() : resolve(*node)};
  }

  void change(const Node& expression) {
    const auto [node, value] = nearest(expression);
    if (is_call_of(*node, "globals")) scope_.globals->stale = true;
    // A module is not changed by a write to something in it that is not known.
    if (value.is(Type::kModule) && node != &expression && expression.text != "__dict__") return;
    Heap::make_stale(value);
    if (!value.is_set()) (is_parameter(*node) ? changes_arguments_ : changes_local_) = true;
  }

  // To a callee that may change it.
  void hand_over(const Node& expression) {
    const auto [node, value] = nearest(expression);
    if (is_call_of(*node, "globals")) scope_.globals->stale = true;
    if (value.is_function()) writes_.pending_.push_back(value.function);
    if (is_container(value) || value.is(Type::kInstance)) Heap::make_stale(value);
    changes_arguments_ |= !value.is_set() && node->kind == Syntax::kName;
  }

  void call(const Node& node) {
    const Node& callee = node[0];
    const auto arguments = node.parts.subspan(1);
    if (callee.kind == Syntax::kName && contains(kReaders, callee.text)) return;
    if (is_call_of(node, "exec")) scope_.globals->stale |= arguments.size() == 1;
    if (!arguments.empty() && (is_call_of(node, "setattr") || is_call_of(node, "delattr"))) {
      const bool is_named = arguments.size() > 1 && node[2].kind == Syntax::kStr;
      return is_named ? set(node[1], node[2].text) : change(node[1]);
    }
    std::ranges::copy(Reach::functions_of(resolve(callee)), std::back_inserter(writes_.pending_));
    if (callee.kind == Syntax::kAttribute) {
      if (contains(kChangers, callee.text) && !resolve(callee[0]).is(Type::kModule)) {
        change(callee[0]);
      } else if (!is_container(resolve(callee[0]))) {
        hand_over(callee[0]);
        changes_arguments_ |= is_call_of(callee[0], "super");
      }
    }
    for (const Node* argument : arguments)
      hand_over(argument->kind == Syntax::kKeyword ? (*argument)[0] : *argument);
  }

  Writes& writes_;
  Frame& scope_;
  const Function* function_;  // null for a statement
  std::vector<const Node*> pending_;
  std::vector<const Node*> names_;
  bool changes_arguments_ = false;
  bool changes_local_ = false;
};

void Writes::note(Function& function) {
  pending_.push_back(&function);
  note_pending();
}

void Writes::note(const Node& statement, Frame& frame) {
  if (!statements_.insert(&statement).second) return;
  Scan(*this, frame, nullptr).run(statement);
  note_pending();
}

void Writes::note_pending() {
  while (!pending_.empty()) {
    Function& function = *pending_.back();
    pending_.pop_back();
    const auto [known, is_new] = changes_arguments_.try_emplace(&function, true);
    if (!is_new || function.enclosing->source->is_model) continue;
    if (const Node* body = reach_.syntax_of(*function.definition->code))
      known->second = Scan(*this, *function.enclosing, &function).run(*body);
  }
}

bool Writes::may_change_arguments(const Function& function) const {
  const auto known = changes_arguments_.find(&function);
  return known == changes_arguments_.end() || known->second;
}

}  // namespace hostfit::python
