#include "python/summary/reach.h"

#include <array>
#include <unordered_set>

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

Value member_of(const Value& object, std::string_view name) {
  if (!object.is_object()) return {};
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
    return member_of(value_named(holder, scope, owner, depth + 1), name.text);
  }
  if (name.kind != Syntax::kName) return {};
  for (const Frame* frame = &scope; frame != nullptr && frame->locals != frame->globals;
       frame = frame->enclosing) {
    if (const Value found = frame->defines == nullptr ? frame->locals->get(name.text) : Value();
        found.is_set())
      return found;
  }
  return scope.globals->get(name.text);
}

std::vector<Function*> Reach::functions_of(const Value& callee) {
  std::vector<Value> starts = {callee};
  if (callee.is(Type::kMethod)) starts = {callee.method->callee};
  if (callee.is(Type::kClass)) starts = {member_of(callee, "__new__"), member_of(callee, "__init__")};
  if (callee.is(Type::kInstance)) starts = {member_of(callee, "__call__")};
  if (const List* choices = callee.choices()) starts = snapshot(choices->items);
  if (callee.is(Type::kGenerator) || callee.is(Type::kContext)) return {callee.frame->function};
  std::vector<Function*> functions;
  for (const Value& start : starts) {
    if (start.is_function()) functions.push_back(start.function);
  }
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
  Body body;
  std::vector<const Node*> inner_functions;
  std::unordered_set<std::string_view> called;
  bool finds_namespace = false;
  // Each node, and whether a handler waits for its errors. A list, since a chain of `elif` nests without
  // bound.
  std::vector<std::pair<const Node*, bool>> pending = {{&statements, false}};
  const auto enter_inner = [&](const Node* function) {
    const Node* syntax = called.contains(function->text) ? syntax_of(*function->code) : nullptr;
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
        body.opens_library |= contains(kOpeners, node->text) && !is_traced(value_named(*node, scope, owner));
        finds_namespace |= leads_to_namespace(node->text);
        body.imports_by_name |= contains(kImporters, node->text);
      }
      if (node->kind == Syntax::kCall && !is_guarded) {
        called.insert((*node)[0].text);
        if ((*node)[0].kind == Syntax::kAttribute) body.methods.push_back((*node)[0].text);
        // A function that is handed on may be called too.
        for (const Node* part : node->parts) {
          const Value value = value_named(part->kind == Syntax::kKeyword ? (*part)[0] : *part, scope, owner);
          if (part != node->parts[0] && !value.is_function()) continue;
          for (Function* callee : functions_of(value)) body.callees.push_back(callee);
        }
      }
      const bool has_handler = swallows_errors(*node);
      for (size_t index = node->parts.size(); index-- > 0;) {
        if (node->parts[index] != nullptr)
          pending.emplace_back(node->parts[index], is_guarded || (has_handler && index == 0));
      }
    }
    if (pending.empty()) std::erase_if(inner_functions, enter_inner);
  }
  if (finds_namespace || !inner_functions.empty())
    body.writes_names = names_written_by(statements, scope, owner);
  return body;
}

// With its inner functions, since a decorator's are called by whoever gets them.
Namespace Reach::names_written_by(const Node& statements, const Frame& scope, const Object* owner) {
  std::vector<const Node*> nodes;
  for (std::vector<const Node*> pending = {&statements}; !pending.empty();) {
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

const Reach::Body& Reach::body_of(Function& function) {
  const auto [known, is_new] = bodies_.try_emplace(&function);
  Code& code = *function.definition->code;
  const Node* syntax = is_new ? syntax_of(code) : nullptr;
  if (syntax != nullptr) known->second = scan(*syntax, *function.enclosing, function.owner);
  return known->second;
}

void Reach::gather(std::vector<Function*> functions, Reachable& reachable) {
  std::unordered_set<const Function*> seen;
  const size_t starts = functions.size();
  size_t near = starts;
  for (size_t next = 0; next < functions.size() && seen.size() < kMostFunctions; ++next) {
    Function& function = *functions[next];
    if (!seen.insert(&function).second) continue;
    const Body& body = body_of(function);
    reachable.opens_library |= body.opens_library;
    if (function.enclosing->source->is_model) continue;
    if (body.writes_names != Namespace::kNobody)
      reachable.name_writers.emplace_back(&function, body.writes_names);
    if (body.opens_library || body.imports_by_name) reachable.openers.push_back({&function, next >= near});
    for (const Node* statement : body.imports) reachable.imports.push_back({statement, function.enclosing});
    functions.insert(functions.end(), body.callees.begin(), body.callees.end());
    if (next >= starts) continue;
    near = functions.size();
    reachable.methods = body.methods;
  }
}

const Reachable& Reach::of(Function& function) {
  const auto [known, is_new] = reachable_.try_emplace(&function);
  if (is_new) gather({&function}, known->second);
  return known->second;
}

Reachable Reach::of(const Node& statements, Frame& frame) {
  const Body body = scan(statements, frame, frame.function != nullptr ? frame.function->owner : nullptr);
  Reachable reachable{.opens_library = body.opens_library};
  for (const Node* statement : body.imports) reachable.imports.push_back({statement, &frame});
  gather(body.callees, reachable);
  return reachable;
}

}  // namespace hostfit::python
