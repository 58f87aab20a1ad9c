#include <fmt/format.h>

#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/syntax/lexer.h"

namespace hostfit::python {
namespace {

Truth negation(Truth truth) { return truth ? Truth(!*truth) : std::nullopt; }

}  // namespace

Value Evaluator::evaluate(const Node& expression) {
  switch (expression.kind) {
    case Syntax::kNone: return kNone;
    case Syntax::kBool: return boolean(expression.number != 0);
    case Syntax::kInt: return integer(static_cast<int64_t>(expression.number));
    case Syntax::kStr: return text_view(expression.text);
    case Syntax::kBytes: return text_view(expression.text, Type::kBytes);
    case Syntax::kName: return note_withheld(look_up(expression.text));
    default: step();
  }
  const uint32_t reads = frame_->withheld_reads;
  Value value = evaluate_compound(expression);
  note_content_read(value);
  if (value.withheld != Withheld::kNo) return note_withheld(value);
  if (!value.is(Type::kUnknown)) {
    frame_->withheld_reads = reads;  // the result does not hang on them
  } else if (frame_->withheld_reads != reads) {
    value.withheld = Withheld::kDerived;
  }
  return value;
}

Value Evaluator::note_withheld(const Value& value) {
  if (value.withheld != Withheld::kNo) ++frame_->withheld_reads;
  return value;
}

Value Evaluator::evaluate_compound(const Node& expression) {
  switch (expression.kind) {
    case Syntax::kAttribute: {
      const Value object = evaluate(expression[0]);
      if (is_absent_stand_in(expression[0], object) && !expression.text.starts_with("__"))
        return raise_for(Certainty::kCertain, "AttributeError",
                         fmt::format("'NoneType' object has no attribute '{}'", expression.text));
      return attribute(object, expression.text);
    }
    case Syntax::kCall: return evaluate_call(expression);
    case Syntax::kFunction: return define_function(expression);
    case Syntax::kClass: return define_class(expression);
    case Syntax::kDecorated: return decorate(expression);
    case Syntax::kFormat: return format(expression);
    case Syntax::kRepr: return to_repr(evaluate(expression[0]));
    case Syntax::kComprehension: return comprehension(expression);
    case Syntax::kNot: return boolean(negation(test(expression[0])));
    case Syntax::kAnd:
    case Syntax::kOr: return short_circuit(expression);
    case Syntax::kTuple:
    case Syntax::kList:
    case Syntax::kSet:
    case Syntax::kDict: {
      const Value container = empty_like(expression);
      add_to(container, expression);
      return container;
    }
    case Syntax::kSubscript: {
      const Value object = evaluate(expression[0]);
      if (expression[1].kind == Syntax::kSlice) return slice(object, expression[1]);
      return subscript(object, evaluate(expression[1]));
    }
    case Syntax::kUnary: {
      const Value operand = evaluate(expression[0]);
      if (!operand.is_number()) return operate_unseen(operand);
      return binary(expression.number == "+"_s ? "+"_s : "-"_s, integer(expression.number == "~"_s ? -1 : 0),
                    operand);
    }
    case Syntax::kBinary:
    case Syntax::kCompare: {
      const Value left = evaluate(expression[0]);
      const Value right = evaluate(expression[1]);
      return expression.kind == Syntax::kBinary ? binary(expression.number, left, right)
                                                : compare(expression.number, left, right);
    }
    case Syntax::kConditional:
      if (const Truth holds = test(expression[0])) {
        note_ruled_out(&expression);
        return evaluate(expression[*holds ? 1 : 2]);
      }
      return either_of([&] { return evaluate(expression[1]); }, [&] { return evaluate(expression[2]); });
    case Syntax::kWalrus: {
      const Value value = evaluate(expression[1]);
      const Scoped frame(frame_, frame_->is_comprehension ? frame_->enclosing : frame_);
      assign(expression[0], value);
      return value;
    }
    case Syntax::kYield: yield(evaluate(expression[0])); return kUnknown;
    case Syntax::kYieldFrom: {
      const List& more = *items(evaluate(expression[0]));
      if (frame_->yielded != nullptr) heap_.extend(value_of(frame_->yielded, Type::kList), more);
      return kUnknown;
    }
    case Syntax::kOpaque:
      return expression.parts.empty() ? kUnknown : operate_unseen(evaluate(expression[0]));
    default: return kUnknown;
  }
}

void Evaluator::yield(const Value& value) {
  if (frame_->on_yield != nullptr) return (*frame_->on_yield)(value);
  if (frame_->yielded != nullptr) heap_.append(value_of(frame_->yielded, Type::kList), value);
}

Value Evaluator::look_up(std::string_view name) {
  const Name sought(name);
  const Frame* first = frame_;
  Value found;
  const auto is_in = [&](const Dict& scope) {
    const Dict::Entry* entry = scope.find(sought);
    if (entry == nullptr) return false;
    found = entry->value;
    note_read(scope, sought, found);
    // If it is not there, the name fails or comes from an outer scope.
    if (entry->doubtful) guess();
    if (entry->doubtful && (first->defines != nullptr || builtins_->get(name).is_set())) assume();
    return true;
  };
  if (first->declared != nullptr) {
    if (const Value home = first->declared->get(sought); home.is_set() && is_in(*home.dict)) return found;
  }
  for (const Frame* frame = first; frame != nullptr && frame->locals != frame->globals;
       frame = frame->enclosing) {
    if (frame->defines != nullptr && frame != first && first->function != nullptr) continue;
    if (is_in(*frame->locals)) return found;
  }
  if (is_in(*first->globals)) note_global_read(name, found);
  if (found.is_set() || is_in(*builtins_)) return found;
  if (name == "__spec__") return modules_.spec_of(*first->globals);
  if (!first->globals->open && !first->locals->open) return undefined(name);
  guess();
  return unlisted_name(*first->globals, name);
}

Value Evaluator::undefined(std::string_view name) {
  const bool is_lacking = footing_.is_sure_within_module() && !frame_->source->is_model && !builtins_->open &&
                          !builtins_->stale && !may_have_set(*builtins_, name) &&
                          modules_.lacks_variable(*frame_, name);
  // A handler that waits for the error takes a way that hangs on it.
  note_read(*frame_->globals, name, {});
  return raise_for(is_lacking ? Certainty::kCertain : Certainty::kUnknown, "NameError",
                   fmt::format("name '{}' is not defined", name));
}

Value Evaluator::either_of(llvm::function_ref<Value()> first, llvm::function_ref<Value()> second) {
  Value result;
  const auto take = [&](const std::function<Value()>& alternative) {
    const Value value = alternative();
    result = heap_.choice(result, value);
    return kNext;
  };
  if (fork([&] { return take(first); }, [&] { return take(second); }) == kRaise) throw Raised{raised_};
  return result;
}

// Unlike a value, a condition is decided by `unknown and False`.
Truth Evaluator::test(const Node& condition) {
  if (condition.kind != Syntax::kAnd && condition.kind != Syntax::kOr) {
    const uint32_t reads = frame_->withheld_reads;
    const Truth holds = truth(evaluate(condition));
    if (holds) frame_->withheld_reads = reads;
    // By PEP 484 only a type checker takes it for true, wherever it has come from.
    return !holds && condition.text == "TYPE_CHECKING" && condition.kind == Syntax::kName ? false : holds;
  }
  step();
  const bool deciding = condition.kind == Syntax::kOr;
  const Truth left = test(condition[0]);
  if (left == deciding) note_ruled_out(&condition[1]);
  if (left) return left == deciding ? left : test(condition[1]);
  Truth right;
  perhaps([&] { right = test(condition[1]); });
  return right == deciding ? right : std::nullopt;
}

Value Evaluator::short_circuit(const Node& expression) {
  const bool deciding = expression.kind == Syntax::kOr;
  const Value left = evaluate(expression[0]);
  if (const Truth holds = truth(left)) {
    note_ruled_out(&expression);
    return holds == deciding ? left : evaluate(expression[1]);
  }
  Value right;
  perhaps([&] { right = evaluate(expression[1]); });
  if (right.is(Type::kFunction)) return heap_.choice(kUnknown, right);
  if (!identical(right, boolean(deciding))) return Heap::either(Heap::either(left, kUnknown), right);
  assume();  // its truth is known, but it may be the left value
  return right;
}

Truth Evaluator::truth(const Value& value) {
  if (value.withheld == Withheld::kText) return true;
  if (value.is_unknown()) return std::nullopt;
  if (value.is(Type::kNone)) return false;
  if (value.is_number()) return value.number != 0;
  if (value.is_text()) return value.size != 0;
  if (value.is_sequence() && value.list->form >= List::Form::kIterator) return true;
  if (value.is_sequence() || value.is(Type::kDict)) {
    const List& list = *items(value);
    if (!list.items.empty() && list.sure > 0) return true;
    return list.exact() ? Truth(false) : std::nullopt;
  }
  if (!value.is(Type::kInstance)) return true;
  for (const std::string_view name : {"__bool__", "__len__"}) {
    if (const Value method = special_method(value, name); method.is_set()) {
      const Value result = call(method, {});
      return result.is_number() ? Truth(result.number != 0) : std::nullopt;
    }
  }
  return value.object->type->foreign && !value.object->type->is_dataclass ? std::nullopt : Truth(true);
}

void Evaluator::raise_error_of(const List& iterator) {
  if (iterator.error != nullptr) throw Raised{value_of(iterator.error, Type::kInstance)};
}

List* Evaluator::items(const Value& value) {
  List* list = first_items(value);
  raise_error_of(*list);
  return list;
}

List* Evaluator::first_items(const Value& value) {
  List* list = peek_items(value);
  if (list->form == List::Form::kSpentIterator) assume();
  if (list->form == List::Form::kIterator) list->form = List::Form::kSpentIterator;
  return list;
}

// It runs to its end at once, though its caller may stop asking.
List* Evaluator::run_generator(Frame& generator) {
  if (generator.yielded != nullptr) return generator.yielded;
  const Heap::Watch watch(heap_);
  heap_.renew(*generator.locals);
  generator.yielded = in_form(heap_.sequence(Type::kList), List::Form::kIterator).list;
  try {
    run_function(generator);
  } catch (const Raised& raised) {
    generator.yielded->error = raised.exception.object;
  }
  if (!generator.source->is_model) watch.doubt();
  return generator.yielded;
}

List* Evaluator::keys_of(const Dict& dict) {
  const Value list = heap_.sequence(Type::kList);
  charge(dict.entries.size() / 16);
  for (const bool doubtful : {false, true}) {
    for (const Dict::Entry& entry : dict.entries) {
      if (!entry.value.is_set() || entry.doubtful != doubtful) continue;
      if (doubtful) list.list->doubt_from(list.list->items.size());
      heap_.append(list, entry.key);
    }
  }
  if (dict.open) list.list->doubt_from(list.list->items.size());
  list.list->is_unordered = dict.is_unordered || !list.list->exact();
  // A module also has what Python itself, and imports that were not followed, have put there.
  if (&dict == modules_.loaded() || dict.role == Dict::Role::kOfModule) assume();
  return list.list;
}

List* Evaluator::peek_items(const Value& value) {
  if (value.is_sequence()) {
    charge(value.list->items.size() / 64);
    return value.list;
  }
  step();
  if (value.is(Type::kGenerator)) return run_generator(*value.frame);
  if (value.is(Type::kDict)) return keys_of(*value.dict);
  const Value list = heap_.sequence(Type::kList);
  if (value.is(Type::kStr) && value.size <= Heap::kListItems && value.counts_bytes()) {
    for (size_t at = 0; at < value.size; ++at) heap_.append(list, text_view(value.text().substr(at, 1)));
    return list.list;
  }
  const Value method = special_method(value, "__iter__");
  const Value iterator = method.is_set() ? call(method, {}) : kUnknown;
  if (iterator.is_sequence() || iterator.is(Type::kGenerator)) return peek_items(iterator);
  operate_unseen(value, iterator);
  list.list->doubt_from(0);
  return list.list;
}

Value Evaluator::format(const Node& expression) {
  std::string text;
  bool known = true;
  for (const Node* piece : expression.parts) {
    const Value value = to_text(evaluate(*piece));
    known = known && value.is(Type::kStr) && text.size() <= Heap::kTextBytes;
    if (known) text += value.text();
  }
  return known ? heap_.text(text) : kUnknown;
}

Value Evaluator::empty_like(const Node& display) {
  if (display.kind == Syntax::kDict) return value_of(heap_.dict());
  const Value made = heap_.sequence(display.kind == Syntax::kTuple  ? Type::kTuple
                                    : display.kind == Syntax::kList ? Type::kList
                                                                    : Type::kSet);
  made.list->items.reserve(display.parts.size());
  return made;
}

void Evaluator::add_to(const Value& container, const Node& display) {
  charge(display.parts.size() / 4);
  if (display.kind != Syntax::kDict) {
    for (const Node* part : display.parts) {
      if (part->kind == Syntax::kStar) {
        heap_.extend(container, *items(evaluate((*part)[0])));
      } else {
        heap_.append(container, evaluate(*part));
      }
    }
    return;
  }
  for (size_t index = 0; index < display.parts.size(); index += 2) {
    if (display.parts[index] == nullptr) {
      call(attribute(container, "update"), {evaluate(display[index + 1])});
    } else {
      const Value key = evaluate(display[index]);
      heap_.store(*container.dict, key, evaluate(display[index + 1]));
    }
  }
}

// A generator expression too is made at once, as a list.
Value Evaluator::comprehension(const Node& expression) {
  const bool is_generator = expression[0].kind == Syntax::kTuple;
  const Value container = is_generator ? heap_.sequence(Type::kList) : empty_like(expression[0]);
  // Only this is evaluated in the scope outside.
  const Value iterable = evaluate(expression[1][1]);
  Frame* frame = new_frame(frame_);
  frame->caller = frame_;
  frame->line = frame_->line;
  frame->is_comprehension = true;
  const Scoped current(frame_, frame);
  if (guarded([&] { return run_clauses(container, expression[0], expression.parts.subspan(1), iterable); }) ==
      kRaise) {
    if (!is_generator) throw Raised{raised_};
    container.list->error = raised_.object;
  }
  note_ruled_out(&expression);
  return is_generator ? in_form(container, List::Form::kIterator) : container;
}

Evaluator::Flow Evaluator::run_clauses(const Value& container, const Node& display, Nodes clauses,
                                       const Value& iterable) {
  step();
  if (clauses.empty()) {
    add_to(container, display);
    return kNext;
  }
  const Node& clause = *clauses[0];
  const auto rest = [&] { return run_clauses(container, display, clauses.subspan(1)); };
  if (clause.kind == Syntax::kForClause)
    return for_each(clause[0], iterable.is_set() ? iterable : evaluate(clause[1]), rest);
  const Truth holds = test(clause);
  return !holds ? maybe(rest) : *holds ? rest() : kNext;
}

}  // namespace hostfit::python
