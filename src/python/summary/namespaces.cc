#include "python/summary/namespaces.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace hostfit::python {
namespace {

constexpr auto kOfCallers =
    std::to_array<std::string_view>({"f_globals", "f_locals", "__globals__", "getmodule"});
constexpr auto kByName = std::to_array<std::string_view>({"import_module", "__import__"});
constexpr auto kDictWriters = std::to_array<std::string_view>({"update", "setdefault", "pop"});

class NamespaceFlow {
 public:
  explicit NamespaceFlow(const std::function<bool(const Node&)>& is_traced) : is_traced_(is_traced) {}

  Namespace written_by(const Node& node) {
    if (node.kind == Syntax::kDelete) return written_through(node[0]);
    if (node.kind == Syntax::kCall) return written_by_call(node);
    if (node.kind != Syntax::kAssign) return Namespace::kNobody;
    Namespace widest = Namespace::kNobody;
    for (const Node* target : node.parts.subspan(1)) {
      if (target->kind == Syntax::kName)
        variables_[target->text] = std::max(variables_[target->text], held_by(node[0]));
      widest = std::max(widest, written_through(*target));
    }
    return widest;
  }

 private:
  static Namespace named_by(const Node& key) {
    if (key.kind == Syntax::kName && key.text == "__name__") return Namespace::kOwn;
    return key.kind == Syntax::kAttribute && key.text == "__module__" ? Namespace::kCallers : Namespace::kAny;
  }

  Namespace held_by_call(const Node& call, int depth) const {
    const Node& callee = call[0];
    if (call.parts.size() < 2) return Namespace::kNobody;
    const bool is_lookup =
        callee.kind == Syntax::kAttribute && callee.text == "get" && callee[0].text == "modules";
    if (is_lookup || contains(kByName, callee.text)) return named_by(call[1]);
    if (callee.text == "vars") return held_by(call[1], depth + 1);
    return contains(kOfCallers, callee.text) ? Namespace::kCallers : Namespace::kNobody;
  }

  Namespace held_by(const Node& value, int depth = 0) const {
    constexpr int kDeepest = 8;
    if (depth == kDeepest) return Namespace::kNobody;
    switch (value.kind) {
      case Syntax::kName:
        return variables_.contains(value.text) ? variables_.at(value.text) : Namespace::kNobody;
      case Syntax::kCall: return held_by_call(value, depth);
      case Syntax::kSubscript: return value[0].text == "modules" ? named_by(value[1]) : Namespace::kNobody;
      case Syntax::kAttribute:
        if (value.text == "__dict__") return held_by(value[0], depth + 1);
        return contains(kOfCallers, value.text) ? Namespace::kCallers : Namespace::kNobody;
      case Syntax::kOr:
      case Syntax::kConditional:
        return std::max(held_by(*value.parts.back(), depth + 1), held_by(*value.parts.last(2)[0], depth + 1));
      default: return Namespace::kNobody;
    }
  }

  Namespace written_through(const Node& target) const {
    return target.kind == Syntax::kSubscript ? held_by(target[0]) : Namespace::kNobody;
  }

  Namespace written_by_call(const Node& call) const {
    const Node& callee = call[0];
    if (callee.kind == Syntax::kAttribute && contains(kDictWriters, callee.text)) return held_by(callee[0]);
    if (callee.text == "setattr" || callee.text == "delattr")
      return call.parts.size() > 2 && call[2].kind != Syntax::kStr ? held_by(call[1]) : Namespace::kNobody;
    Namespace widest = Namespace::kNobody;
    for (const Node* argument : call.parts.subspan(1))
      widest = std::max(widest, held_by(argument->kind == Syntax::kKeyword ? (*argument)[0] : *argument));
    return widest != Namespace::kNobody && (callee.text == "exec" || is_traced_(callee)) ? widest
                                                                                         : Namespace::kNobody;
  }

  const std::function<bool(const Node&)>& is_traced_;
  std::map<std::string_view, Namespace> variables_;
};

}  // namespace

bool leads_to_namespace(std::string_view name) {
  return name == "modules" || is_among<kOfCallers>(name) || is_among<kByName>(name);
}

Namespace namespace_written_by(std::span<const Node* const> nodes,
                               const std::function<bool(const Node&)>& is_traced) {
  NamespaceFlow flow(is_traced);
  Namespace widest = Namespace::kNobody;
  for (const Node* node : nodes) widest = std::max(widest, flow.written_by(*node));
  return widest;
}

}  // namespace hostfit::python
