#include "python/summary/writes.h"

#include <fmt/format.h>

#include <array>

#include "python/evaluation/evaluator.h"
#include "python/summary/parsed_source.h"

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

std::string place_of(const Function& function) {
  return fmt::format("{}:{}", function.enclosing->source->file, function.definition->code->line);
}

bool is_changer(std::string_view method) { return is_among<kChangers>(method); }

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
      ++size_;
      visit(node);
      std::ranges::copy_if(node.parts, std::back_inserter(pending_), [](const Node* part) { return part; });
    }
    constexpr size_t kMostChanged = 256;
    for (size_t index = 0; index < std::min(changed_locals_.size(), kMostChanged); ++index)
      note_sources_of(changed_locals_[index]);
    if (function_ != nullptr && changes_arguments_) {
      for (const Value& value : function_->defaults) {
        if (is_container(value)) Heap::make_stale(value);
      }
    }
    if (function_ == nullptr || binds_outside_ || writes_.is_wary_) {
      for (const Node* value : assigned_) note_alias(*value);
    }
    return changes_arguments_;
  }

  size_t size() const { return size_; }

 private:
  struct Binding {
    std::string_view variable;
    const Node* value;
  };

  Value resolve(const Node& name) const {
    return value_named(name, scope_, function_ != nullptr ? function_->owner : nullptr);
  }

  bool has_parameter(std::string_view name) const {
    return function_ != nullptr && std::ranges::count(function_->definition->parts, name, &Node::text) != 0;
  }

  bool is_parameter(const Node& name) const { return name.kind == Syntax::kName && has_parameter(name.text); }

  bool is_receiver(const Node& name) const {
    return is_parameter(name) && function_->owner != nullptr &&
           function_->definition->parts[0]->text == name.text;
  }

  // The code may run again, when the variable holds something else.
  void make_content_stale(const Node& holder, const Value& value) {
    if (!is_container(value) && !value.is(Type::kInstance)) return;
    Heap::make_stale(value);
    if (holder.kind == Syntax::kName && identical(scope_.globals->get(holder.text), value))
      Heap::make_content_stale(*scope_.globals, holder.text);
  }

  // A local variable is changed, and so is whatever it may have been taken from.
  void note_sources_of(std::string_view variable) {
    bool is_bound = function_ == nullptr || has_parameter(variable) || scope_.globals->get(variable).is_set();
    for (const Binding& binding : bindings_) {
      if (binding.variable != variable) continue;
      note_source(*binding.value);
      is_bound = true;
    }
    // Its module may make it before the next call.
    if (!is_bound) Heap::make_content_stale(*scope_.globals, variable);
  }

  void note_source(const Node& expression) {
    for (llvm::SmallVector<const Node*, 32> pending = {&expression}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (node == nullptr || node->kind == Syntax::kFormat || node->kind == Syntax::kCompare) continue;
      if (is_call_of(*node, "globals")) scope_.globals->stale = true;
      if (is_call_of(*node, "getattr") && node->parts.size() > 2 && (*node)[2].kind == Syntax::kStr)
        writes_.note_table((*node)[2].text);
      const Value value = is_parameter(*node) ? Value() : resolve(*node);
      make_content_stale(*node, value);
      changes_arguments_ |= is_parameter(*node) || is_call_of(*node, "super");
      if (node->kind == Syntax::kAttribute || node->kind == Syntax::kImport) writes_.note_table(node->text);
      if (node->kind == Syntax::kName) add_once(changed_locals_, node->text);
      if (!value.is_set()) pending.insert(pending.end(), node->parts.begin(), node->parts.end());
    }
  }

  // It may have got another name, through which followed code writes.
  void note_alias(const Node& value) {
    const bool is_choice =
        value.kind == Syntax::kConditional || value.kind == Syntax::kAnd || value.kind == Syntax::kOr;
    if (!is_choice) return make_content_stale(value, resolve(value));
    for (const Node* part : value.parts.last(2)) make_content_stale(*part, resolve(*part));
  }

  void visit(const Node& node) {
    switch (node.kind) {
      case Syntax::kCall: return call(node);
      case Syntax::kConditional:
      case Syntax::kAnd:
      case Syntax::kOr: return assigned_.push_back(&node);
      case Syntax::kGlobal:
      case Syntax::kNonlocal: return declare(node);
      case Syntax::kAssign:
        for (const Node* target : node.parts.subspan(1)) assign(*target, node.parts[0]);
        assigned_.push_back(node.parts[0]);
        return;
      case Syntax::kAugmented:
        if (is_container(resolve(node[0]))) change(node[0]);
        return assign(node[0]);
      case Syntax::kDelete: return assign(node[0]);
      case Syntax::kWalrus:
      case Syntax::kFor: return assign(node[0], node.parts[1]);
      case Syntax::kForClause: return bindings_.push_back({node[0].text, node.parts[1]});
      case Syntax::kWith: return node.parts[1] != nullptr ? assign(node[1], node.parts[0]) : void();
      case Syntax::kImport:
        bindings_.push_back({node.parts[0] != nullptr ? node[0].text : cut(node.text, ".").first, &node});
        return bind(bindings_.back().variable);
      case Syntax::kImportFrom:
        if (node.parts.empty()) scope_.globals->stale = true;
        return;
      case Syntax::kRaise: raised_ = node.parts.empty() ? nullptr : node.parts[0]; return;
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
    if (function_ != nullptr) return;
    const Value home = scope_.declared != nullptr ? scope_.declared->get(name) : Value();
    Heap::make_stale(home.is_set() ? *home.dict : *scope_.locals, name);
  }

  void declare(const Node& statement) {
    binds_outside_ = true;
    for (const Node* name : statement.parts) {
      if (statement.kind == Syntax::kGlobal) Heap::make_stale(*scope_.globals, name->text);
      for (Frame* frame = &scope_; frame != nullptr && statement.kind == Syntax::kNonlocal;
           frame = frame->enclosing) {
        if (frame->function != nullptr) Heap::make_stale(*frame->locals, name->text);
      }
    }
  }

  void assign(const Node& target, const Node* value = nullptr) {
    if (target.kind == Syntax::kName && value != nullptr) bindings_.push_back({target.text, value});
    if (target.kind == Syntax::kName) return bind(target.text);
    if (target.kind == Syntax::kSubscript) return change(target[0]);
    if (target.kind == Syntax::kAttribute) return set(target[0], target.text);
    for (const Node* part : target.parts) {
      if (part != nullptr) assign(*part, value);
    }
  }

  void set(const Node& holder, std::string_view name) {
    const Value object = is_parameter(holder) ? Value() : resolve(holder);
    if (object.is(Type::kInstance) && holder.kind == Syntax::kName) make_content_stale(holder, object);
    if (object.is_object()) return Heap::make_stale(*object.object->attributes, name);
    // The receiver may be a class, which no caller has handed over.
    if (!is_receiver(holder) || (writes_.is_wary_ && holder.text != "self")) writes_.note_attribute(name);
    change(holder);
  }

  // The nearest thing on the way to the value that is known, or else the variable that the way starts at.
  std::pair<const Node*, Value> nearest(const Node& expression) const {
    const Node* node = &expression;
    while (has_holder(*node) && !resolve(*node).is_set()) node = node->parts[0];
    return {node, is_parameter(*node) ? Value() : resolve(*node)};
  }

  void change(const Node& expression) {
    for (const Node* part = &expression; has_holder(*part); part = part->parts[0])
      writes_.note_table(part->text);
    const auto [node, value] = nearest(expression);
    if (is_call_of(*node, "globals")) scope_.globals->stale = true;
    if (is_call_of(*node, "getattr") && node->parts.size() > 2 && (*node)[2].kind != Syntax::kStr)
      change_any_attribute((*node)[1]);
    // A module is not changed by a write to something in it that is not known.
    if (value.is(Type::kModule) && node != &expression && expression.text != "__dict__") return;
    Heap::make_stale(value);
    make_content_stale(*node, value);
    if (value.is(Type::kUnknown) && node->kind == Syntax::kName)
      Heap::make_content_stale(*scope_.globals, node->text);
    if (value.is(Type::kInstance))
      std::ranges::copy(Reach::functions_of(value.object->type->inherited("__setitem__")),
                        std::back_inserter(writes_.pending_));
    if (!value.is_set()) note_source(*node);
  }

  void change_any_attribute(const Node& holder) {
    const Value object = is_receiver(holder)    ? value_of(function_->owner, Type::kClass)
                         : is_parameter(holder) ? Value()
                                                : resolve(holder);
    writes_.may_change_any_field_ |= object.is_unknown();
    writes_.note_any_attribute_of(object);
  }

  // To a callee that may change it.
  void hand_over(const Node& expression) {
    const auto [node, value] = nearest(expression);
    if (is_call_of(*node, "globals")) scope_.globals->stale = true;
    if (value.is_function()) writes_.pending_.push_back(value.function);
    // An item that is a constant gives no hold on its list.
    const auto is_constant = [](const Value& item) { return item.is_text() || item.is_number(); };
    if (node != &expression && expression.kind == Syntax::kSubscript && value.is_sequence() &&
        value.list->exact() && !value.list->items.empty() &&
        std::ranges::all_of(value.list->items, is_constant))
      return;
    make_content_stale(*node, value);
    changes_arguments_ |= !value.is_set() && node->kind == Syntax::kName;
  }

  void call(const Node& node) {
    const Node& callee = node[0];
    const auto arguments = node.parts.subspan(1);
    if (callee.kind == Syntax::kName && is_among<kReaders>(callee.text)) return;
    // An exception with no code of its own only keeps what it is given.
    if (&node == raised_ && callee.kind == Syntax::kName && Reach::functions_of(resolve(callee)).empty())
      return;
    if (is_call_of(node, "exec")) scope_.globals->stale |= arguments.size() == 1;
    if (!arguments.empty() && (is_call_of(node, "setattr") || is_call_of(node, "delattr"))) {
      const bool is_named = arguments.size() > 1 && node[2].kind == Syntax::kStr;
      return is_named ? set(node[1], node[2].text) : change(node[1]);
    }
    std::ranges::copy(Reach::functions_of(resolve(callee)), std::back_inserter(writes_.pending_));
    if (callee.kind == Syntax::kAttribute) {
      if (is_changer(callee.text) && !resolve(callee[0]).is(Type::kModule)) {
        change(callee[0]);
      } else if (!is_container(resolve(callee[0])) && !is_call_of(callee[0], "globals")) {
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
  llvm::SmallVector<const Node*, 64> pending_;
  llvm::SmallVector<Binding, 32> bindings_;
  std::vector<std::string_view> changed_locals_;
  size_t size_ = 0;
  const Node* raised_ = nullptr;
  llvm::SmallVector<const Node*, 32> assigned_;
  bool binds_outside_ = false;
  bool changes_arguments_ = false;
};

void Writes::note(Function& function) {
  pending_.push_back(&function);
  note_pending();
}

size_t Writes::note(const Node& statement, Frame& frame) {
  // Each call of a function has variables of its own.
  if (!statements_.insert(&statement).second && frame.is_module) return 0;
  Scan scan(*this, frame, nullptr);
  scan.run(statement);
  note_pending();
  return scan.size();
}

void Writes::note_declarations(const Value& member, const Dict& globals) {
  if (!member.is_function() || member.function->was_called || member.function->enclosing->globals != &globals)
    return;
  Code& code = *member.function->definition->code;
  if (!may_declare_globals(code.text)) return;
  for (std::vector<const Node*> pending = {reach_.syntax_of(code)}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || node->kind < Syntax::kBlock) continue;
    if (node->kind != Syntax::kGlobal) {
      pending.insert(pending.end(), node->parts.begin(), node->parts.end());
      continue;
    }
    for (const Node* name : node->parts) Heap::make_stale(*member.function->enclosing->globals, name->text);
  }
}

void Writes::note_uncalled_writers(const Source& source, Dict& globals) {
  if (!source.may_declare_globals) return;
  for (const Dict::Entry& entry : snapshot(globals.entries)) {
    note_declarations(entry.value, globals);
    if (!entry.value.is(Type::kClass)) continue;
    for (const Dict::Entry& member : entry.value.object->attributes->entries)
      note_declarations(member.value, globals);
  }
}

void Writes::note_any_attribute_of(const Value& object) const {
  if (!is_wary_ || !object.is_object() || object.object->is_standard) return;
  const auto note_tables = [](const Object* holder) {
    for (const Dict::Entry& entry : holder->attributes->entries) {
      if (entry.value.is_changeable()) Heap::make_stale(entry.value);
    }
  };
  note_tables(object.object);
  std::ranges::for_each((object.is(Type::kInstance) ? object.object->type : object.object)->ancestors,
                        note_tables);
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
