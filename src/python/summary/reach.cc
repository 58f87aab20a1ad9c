#include "python/summary/reach.h"

#include <array>

#include "base/error.h"
#include "python/evaluation/evaluator.h"

namespace hostfit::python {
namespace {

constexpr auto kOpeners =
    std::to_array<std::string_view>({"CDLL", "PyDLL", "LoadLibrary", "dlopen", "load_library", "cdll"});
constexpr auto kImporters =
    std::to_array<std::string_view>({"import_module", "__import__", "exec_module", "load_module"});
constexpr size_t kMostFunctions = 256;
constexpr int kLongestDottedName = 6;

Value member_of(const Value& object, Name name) {
  if (object.is(Type::kClass)) return object.object->inherited(name);
  const Value own = object.object->attributes->get(name);
  return own.is_set() || object.is(Type::kModule) ? own : object.object->type->inherited(name);
}

// What such a function does is read from its body, whatever it is called.
bool is_traced(const Value& value) {
  return value.is_function() && !value.function->enclosing->source->is_model;
}

bool swallows_errors(const Node& statement) {
  constexpr size_t kFirstHandler = 3;
  if (statement.kind != Syntax::kTry || statement.parts.size() <= kFirstHandler) return false;
  const auto is_raise = [](const Node* each) { return each != nullptr && each->kind == Syntax::kRaise; };
  return std::ranges::any_of(statement.parts.subspan(kFirstHandler), [&](const Node* handler) {
    return std::ranges::none_of((*handler)[1].parts, is_raise);
  });
}

}  // namespace

Value value_named(const Node& name, const Frame& scope, const Object* owner, int depth) {
  if (name.kind == Syntax::kAttribute && depth < kLongestDottedName) {
    const bool is_own = name[0].kind == Syntax::kName && (name[0].text == "self" || name[0].text == "cls");
    if (is_own && owner != nullptr) return owner->inherited(name.text);
    // A method of an instance that is made on the spot.
    const Node& holder = name[0].kind == Syntax::kCall ? name[0][0] : name[0];
    const Value object = value_named(holder, scope, owner, depth + 1);
    return object.is_object() ? member_of(object, name.text) : Value();
  }
  if (name.kind != Syntax::kName) return {};
  const Name sought(name.text);
  for (const Frame* frame = &scope; frame != nullptr && frame->locals != frame->globals;
       frame = frame->enclosing) {
    if (const Value found = frame->defines == nullptr ? frame->locals->get(sought) : Value(); found.is_set())
      return found;
  }
  return scope.globals->get(sought);
}

Value compiled_behind(const Value& value) {
  const bool may_wrap = value.is(Type::kInstance) && value.object->type->foreign;
  const Value inner = may_wrap ? value.object->attributes->get("__wrapped__") : value;
  return inner.is_compiled() ? inner : Value();
}

Functions Reach::functions_of(const Value& callee) {
  if (callee.is(Type::kGenerator) || callee.is(Type::kContext)) return {callee.frame->function};
  Functions functions;
  const auto add = [&](const Value& start) {
    if (start.is_function()) functions.push_back(start.function);
  };
  add(callee.is(Type::kMethod) ? callee.method->callee : callee);
  if (callee.is(Type::kClass)) add(member_of(callee, "__new__"));
  if (callee.is(Type::kClass)) add(member_of(callee, "__init__"));
  if (callee.is(Type::kInstance)) add(member_of(callee, "__call__"));
  if (const List* choices = callee.choices()) std::ranges::for_each(choices->items, add);
  return functions;
}

const Node* Reach::syntax_of(Code& code) {
  try {
    return &parse_body(code, limits_);
  } catch (const Error&) {
    return nullptr;
  }
}

Reach::Body Reach::scan(const Node& statements, const Frame& scope, const Object* owner) {
  Body body{.unplaced = {scope.source}};
  std::vector<const Node*> inner_functions;
  llvm::SmallVector<std::string_view, 32> called;
  bool finds_namespace = false;
  // Each node, and whether a handler waits for its errors. A list, since a chain of `elif` nests without
  // bound.
  llvm::SmallVector<std::pair<const Node*, bool>, 64> pending = {{&statements, false}};
  const auto enter_inner = [&](const Node* function) {
    const Node* syntax =
        std::ranges::binary_search(called, function->text) ? syntax_of(*function->code) : nullptr;
    if (syntax != nullptr) pending.emplace_back(syntax, false);
    return syntax != nullptr;
  };
  while (!pending.empty()) {
    const auto [node, is_guarded] = pending.back();
    pending.pop_back();
    if (node->kind == Syntax::kImport || node->kind == Syntax::kImportFrom) {
      if (!is_guarded) body.imports.push_back(node);
    } else if (node->kind == Syntax::kFunction) {
      inner_functions.push_back(node);
    } else {
      if (node->kind == Syntax::kAttribute || node->kind == Syntax::kName) {
        body.opens_library |= is_among<kOpeners>(node->text) && !is_traced(value_named(*node, scope, owner));
        finds_namespace |= leads_to_namespace(node->text);
        body.imports_by_name |= is_among<kImporters>(node->text);
      }
      // No handler catches what an instruction does.
      if (node->kind == Syntax::kCall) {
        const Node& callee = (*node)[0];
        const bool is_attribute = callee.kind == Syntax::kAttribute;
        const Value named = value_named(is_attribute ? callee[0] : callee, scope, owner);
        const Value compiled = compiled_behind(named);
        if (compiled.is_set() ||
            (is_attribute && named.is(Type::kModule) && named.object->foreign && !named.object->is_standard))
          body.compiled.push_back({compiled.is_set() ? compiled : named, is_attribute ? callee.text : ""});
        if (is_attribute && !named.is(Type::kModule)) body.unplaced.names.push_back(callee.text);
        if (!is_guarded) {
          called.push_back(callee.text);
          if (is_attribute) body.methods.push_back(callee.text);
          const Value value = is_attribute ? value_named(callee, scope, owner) : named;
          if (value.is_set()) body.callees.append(functions_of(value));
          // A function that is handed on may be called too.
          for (const Node* part : node->parts.subspan(1)) {
            const Value given =
                value_named(part->kind == Syntax::kKeyword ? (*part)[0] : *part, scope, owner);
            if (given.is_function()) body.callees.push_back(given.function);
          }
        }
      }
      const bool has_handler = swallows_errors(*node);
      for (size_t index = node->parts.size(); index-- > 0;) {
        if (node->parts[index] != nullptr)
          pending.emplace_back(node->parts[index], is_guarded || (has_handler && index == 0));
      }
    }
    if (!pending.empty() || inner_functions.empty()) continue;
    std::ranges::sort(called);
    std::erase_if(inner_functions, enter_inner);
  }
  if (finds_namespace || !inner_functions.empty())
    body.writes_names = names_written_by(statements, scope, owner);
  return body;
}

// With its inner functions, since a decorator's are called by whoever gets them.
Namespace Reach::names_written_by(const Node& statements, const Frame& scope, const Object* owner) {
  std::vector<const Node*> nodes;
  nodes.reserve(256);
  for (llvm::SmallVector<const Node*, 64> pending = {&statements}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    nodes.push_back(node);
    if (node->kind == Syntax::kFunction) pending.push_back(syntax_of(*node->code));
    pending.insert(pending.end(), node->parts.rbegin(), node->parts.rend());
  }
  return namespace_written_by(
      nodes, [&](const Node& callee) { return is_traced(value_named(callee, scope, owner)); });
}

Reach::Body& Reach::body_of(Function& function) {
  Body*& known = body_of_[&function];
  if (known != nullptr) return *known;
  const Node* syntax = syntax_of(*function.definition->code);
  known =
      &bodies_.emplace_back(syntax != nullptr ? scan(*syntax, *function.enclosing, function.owner) : Body());
  return *known;
}

void Reach::gather(std::span<Function* const> starts, Reachable& reachable) {
  ++gatherings_;
  llvm::SmallVector<Function*, 256> functions(starts.begin(), starts.end());
  size_t near = starts.size();
  for (size_t next = 0, seen = 0; next < functions.size() && seen < kMostFunctions; ++next) {
    Function& function = *functions[next];
    Body& body = body_of(function);
    if (std::exchange(body.last_gathering, gatherings_) == gatherings_) continue;
    ++seen;
    reachable.opens_library |= body.opens_library;
    if (function.enclosing->source->is_model) continue;
    if (body.writes_names != Namespace::kNobody)
      reachable.name_writers.emplace_back(&function, body.writes_names);
    if (body.opens_library || body.imports_by_name) reachable.openers.push_back({&function, next >= near});
    for (const Node* statement : body.imports) reachable.imports.push_back({statement, function.enclosing});
    append_to(reachable.compiled, body.compiled);
    if (!body.unplaced.names.empty()) reachable.all_methods.push_back(&body.unplaced);
    functions.insert(functions.end(), body.callees.begin(), body.callees.end());
    if (next >= starts.size()) continue;
    near = functions.size();
    reachable.methods = body.methods;
  }
}

const Reachable& Reach::of(Function& function) {
  const Reachable*& known = reachable_of_[&function];
  if (known != nullptr) return *known;
  gather(std::array{&function}, reachables_.emplace_back());
  return *(known = &reachables_.back());
}

Reachable Reach::of(const Node& statements, Frame& frame) {
  const Body body = scan(statements, frame, frame.function != nullptr ? frame.function->owner : nullptr);
  Reachable reachable{.opens_library = body.opens_library};
  for (const Node* statement : body.imports) reachable.imports.push_back({statement, &frame});
  gather(body.callees, reachable);
  return reachable;
}

}  // namespace hostfit::python
