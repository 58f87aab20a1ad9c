// The application's own code is judged whole: a request may reach any of its functions.
//
// Once the program has been followed, each function is gone through with its variables unknown. Only its
// imports are run, and its calls of what a package note describes. Conditions are evaluated, so that a
// branch for another system or setting is left out.
#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/summary/decisive.h"

namespace hostfit::python {
namespace {

constexpr std::string_view kWindowsModules = "_winapi msvcrt nt winreg winsound";

// `visit` returns whether to go on to a node's parts. A chain of `elif` nests without bound.
template <typename Visit>
void each_node(const Node& top, const Visit& visit) {
  for (std::vector<const Node*> pending = {&top}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (visit(node)) std::ranges::remove_copy(node.parts, std::back_inserter(pending), nullptr);
  }
}

bool is_import(const Node& node) { return node.kind == Syntax::kImport || node.kind == Syntax::kImportFrom; }

// The parts of a statement that it assigns to.
std::span<const Node*> targets_of(const Node& node) {
  switch (node.kind) {
    case Syntax::kAssign: return node.parts.subspan(1);
    case Syntax::kWith: return node.parts.subspan(1, node.parts[1] != nullptr ? 1 : 0);
    case Syntax::kAugmented:
    case Syntax::kWalrus:
    case Syntax::kFor:
    case Syntax::kForClause: return node.parts.first(1);
    default: return {};
  }
}

}  // namespace

void Evaluator::note_own_function(Function& function) {
  if (!speculating() && own_definitions_.insert(function.definition).second)
    own_functions_.push_back({&function, modules_.chain(), footing_.is_sure()});
}

// Whether an import that fails in the body of a `try` or `with` is answered there.
bool Evaluator::guards_imports(const Node& statement) {
  if (statement.kind == Syntax::kTry)
    return handler_for(statement, exception("ModuleNotFoundError", "")) != nullptr;
  if (statement.kind != Syntax::kWith || statement[0].kind != Syntax::kCall) return false;
  const Value manager = value_named(statement[0][0], *frame_, nullptr);
  return manager.is(Type::kClass) &&
         identical(manager.object->attributes->get("__module__"), text_view("contextlib"));
}

bool Evaluator::is_described_call(const Node& node) {
  if (node.kind != Syntax::kCall || node.parts.size() < 2) return false;
  const Value holder =
      node[0].kind == Syntax::kAttribute ? value_named(node[0][0], *frame_, nullptr) : Value();
  const Value callee = holder.is(Type::kModule) ? holder.object->attributes->get(node[0].text)
                                                : value_named(node[0], *frame_, nullptr);
  if (callee.is(Type::kNative))
    return has_text(callee.native->name, "import") && node[1].kind == Syntax::kStr;
  return callee.is(Type::kFunction) && callee.function->enclosing->source->is_note;
}

Frame& Evaluator::frame_of_unknowns(Function& function, const Node& body) {
  Frame& frame = *new_frame(function.enclosing);
  frame.function = &function;
  frame.caller = frame_;
  for (const Node* parameter : function.definition->parts) frame.locals->put(parameter->text, kUnknown);
  each_node(body, [&](const Node& node) {
    for (const Node* target : targets_of(node)) {
      each_node(*target, [&](const Node& part) {
        if (part.kind == Syntax::kName) frame.locals->put(part.text, kUnknown);
        return part.kind != Syntax::kAttribute && part.kind != Syntax::kSubscript;
      });
    }
    return true;
  });
  return frame;
}

// Gives whether the statements after it are reached.
bool Evaluator::skim(const Node* statement) {
  if (statement == nullptr) return true;
  step();
  const Node& node = *statement;
  if (node.kind != Syntax::kBlock) frame_->line = node.line;
  const auto in_passing = [&](const Node* part) { perhaps([&] { skim(part); }); };
  switch (node.kind) {
    case Syntax::kBlock: return std::ranges::all_of(node.parts, [&](const Node* part) { return skim(part); });
    case Syntax::kImport:
    case Syntax::kImportFrom:
      if (guarded_imports_.contains(&node) || contains(words(kWindowsModules), node.text)) return false;
      heap_.hangs_on_stale() = false;
      if (run(&node) == kRaise) throw Raised{raised_};
      return true;
    case Syntax::kWith: return guards_imports(node) || skim(node.parts[2]);
    case Syntax::kTry: return guards_imports(node) || !skim(node.parts[0]) || skim(node.parts[1]);
    case Syntax::kFor: skim(node.parts[2]); return true;
    case Syntax::kWhile: skim(node.parts[1]); return true;
    case Syntax::kIf: {
      Truth holds;
      heap_.hangs_on_stale() = false;
      perhaps([&] { holds = test(node[0]); });
      if (holds && !heap_.hangs_on_stale()) return skim(node.parts[*holds ? 1 : 2]);
      if (holds != false) in_passing(node.parts[1]);
      if (holds != true) in_passing(node.parts[2]);
      return true;
    }
    default: break;
  }
  each_node(node, [&](const Node& part) {
    const bool is_described = is_described_call(part);
    if (is_described || part.kind == Syntax::kFunction) evaluate(part);
    return !is_described && part.kind != Syntax::kConditional && part.kind != Syntax::kAnd &&
           part.kind != Syntax::kOr;
  });
  return node.kind != Syntax::kReturn && node.kind != Syntax::kRaise && node.kind != Syntax::kBreak &&
         node.kind != Syntax::kContinue;
}

// Notes by which names the function calls others, and gives whether it holds anything to run.
bool Evaluator::survey(const Node& body) {
  bool has_work = false;
  std::vector<const Node*> guarded;
  each_node(body, [&](const Node& node) {
    if (guards_imports(node)) {
      guarded.push_back(&node);
      return false;
    }
    if (node.kind == Syntax::kCall) is_only_called_guarded_[node[0].text] = false;
    has_work |= is_import(node) || node.kind == Syntax::kFunction || is_described_call(node);
    return true;
  });
  for (const Node* statement : guarded) {
    each_node(*statement, [&](const Node& node) {
      if (node.kind == Syntax::kCall) is_only_called_guarded_.try_emplace(node[0].text, true);
      return true;
    });
  }
  return has_work;
}

void Evaluator::follow_own_functions() {
  // Their imports bring more.
  while (!own_functions_.empty()) {
    std::vector<std::pair<OwnFunction, Frame*>> wanted;
    for (const OwnFunction& own : std::exchange(own_functions_, {})) {
      const Node* body = reach_.syntax_of(*own.function->definition->code);
      if (body == nullptr || !modules_.is_imported(own.function->enclosing->source->module)) continue;
      const Scoped frame(frame_, &frame_of_unknowns(*own.function, *body));
      if (survey(*body)) wanted.emplace_back(own, frame_);
    }
    for (const auto& [own, own_frame] : wanted) {
      const auto guarded = is_only_called_guarded_.find(own.function->definition->text);
      if (guarded != is_only_called_guarded_.end() && guarded->second) continue;
      const Scoped chain(modules_.chain(), own.chain);
      const Scoped frame(frame_, own_frame);
      const Scoped name(skimmed_, own.function->was_called ? "" : own.function->name);
      const Node* body = own.function->definition->code->body;
      useful_step_ = steps_;
      try {
        own.is_sure ? static_cast<void>(skim(body)) : perhaps([&] { skim(body); });
      } catch (const Raised& raised) {
        if (!ignore_unexplained_raise(raised.exception) && raised.exception.object->failure >= 0) throw;
      }
    }
  }
}

}  // namespace hostfit::python
