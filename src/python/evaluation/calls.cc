// Functions and classes: defining them and calling them.
#include "base/error.h"
#include "python/evaluation/evaluator.h"
#include "python/models/natives.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

// The steps that a function may waste, over all its calls, before it is passed over.
constexpr uint64_t kAllowance = 300;
constexpr uint64_t kLoaderAllowance = 3000;
// The calls past that which are made for one decisive statement.
constexpr int kDemandedCalls = 300;
constexpr int kUncertainCallDepth = 4;
constexpr int kCallDepth = 40;
constexpr int kLoaderCallDepth = 100;
constexpr size_t kAncestors = 64;
constexpr std::string_view kNotCallable = "'NoneType' object is not callable";

bool mentions_loading(const Code& code) {
  const auto mentions = [&](std::string_view word) { return count_name(code.text, word) != 0; };
  return std::ranges::any_of(
      std::array{"import_module", "__import__", "CDLL", "cdll", "sys.modules", "sys.path"}, mentions);
}

// A body that ends in `...` stands for one that is put in its place.
bool is_placeholder(const Node& body) {
  return !body.parts.empty() && body.parts.back()->kind == Syntax::kOpaque;
}

// A model such as sys.exit, which raises whatever it is given.
bool only_raises(const Value& callee, const Limits& limits) {
  if (!callee.is(Type::kFunction) || !callee.function->enclosing->source->is_model) return false;
  const auto statements = parse_body(*callee.function->definition->code, limits).parts;
  return statements.size() == 1 && statements[0]->kind == Syntax::kRaise;
}

}  // namespace

Value Evaluator::evaluate_call(const Node& expression) {
  const Value callee = evaluate(expression[0]);
  const bool was_stale = heap_.hangs_on_stale();
  Arguments arguments;
  arguments.positional.reserve(expression.parts.size());
  for (const Node* part : expression.parts.subspan(1)) {
    if (part->kind == Syntax::kKeyword) {
      arguments.keywords.emplace_back(part->text, evaluate((*part)[0]));
    } else if (part->kind == Syntax::kStar) {
      const List& list = *items(evaluate((*part)[0]));
      note_order_read(list);
      const auto sure = std::span(list.items).first(std::min(list.sure, list.items.size()));
      if (!arguments.open) arguments.positional.insert(arguments.positional.end(), sure.begin(), sure.end());
      arguments.open = arguments.open || !list.exact() || arguments.positional.size() > Heap::kListItems;
    } else if (part->kind == Syntax::kDoubleStar) {
      const Value more = evaluate((*part)[0]);
      arguments.open = arguments.open || !more.is(Type::kDict) || more.dict->open;
      if (!more.is(Type::kDict)) continue;
      charge(more.dict->entries.size());
      for (const Dict::Entry& entry : more.dict->entries) {
        if (!entry.key.is_text() || !entry.value.is_set()) continue;
        arguments.open |= entry.doubtful;
        arguments.keywords.emplace_back(entry.key.text(), entry.doubtful ? kUnknown : entry.value);
      }
    } else if (const Value value = evaluate(*part); !arguments.open) {
      arguments.positional.push_back(value);
    }
  }
  if (!was_stale && heap_.hangs_on_stale() && only_raises(callee, limits())) {
    heap_.hangs_on_stale() = false;
    arguments = {.positional = {kUnknown}};
  }
  if (is_absent_stand_in(expression[0], callee)) raise_for(Certainty::kCertain, "TypeError", kNotCallable);
  if (callee.is_unknown() && expression[0].kind == Syntax::kAttribute &&
      (!callee.is_compiled() || callee.may_be_another()))
    note_unplaced_method(*frame_->source, expression[0].text);
  return call_with_each_text(callee, arguments);
}

// A name that an unknown condition chose is tried in each of its forms, if the callee may load it.
Value Evaluator::call_with_each_text(const Value& callee, Arguments& arguments) {
  const auto is_one_of_texts = [](const Value& value) {
    const List* choices = value.choices();
    return choices != nullptr && choices->exact() &&
           std::ranges::all_of(choices->items, [](const Value& each) { return each.is(Type::kStr); });
  };
  const auto name = std::ranges::find_if(arguments.positional, is_one_of_texts);
  if (name == arguments.positional.end() || speculating()) return call(callee, arguments);
  const auto loads = [&](Function* function) { return reach_.of(*function).opens_library; };
  if (!(callee.is(Type::kNative) && has_text(callee.native->name, "import")) &&
      std::ranges::none_of(Reach::functions_of(callee), loads))
    return call(callee, arguments);
  for (const Value& text : snapshot(name->list->items)) {
    *name = text;
    Arguments copy = arguments;
    perhaps([&] { call(callee, copy); });
  }
  return guess();
}

Value Evaluator::call(const Value& callee, std::initializer_list<Value> positional) {
  Arguments arguments{.positional = positional};
  return call(callee, arguments);
}

Value Evaluator::call(const Value& callee, Arguments& arguments) {
  step();
  switch (callee.type) {
    case Type::kFunction:
    case Type::kStaticMethod:
    case Type::kContextFunction: return call_function(callee, arguments);
    case Type::kClass: return instantiate(*callee.object, arguments);
    case Type::kNative: return callee.native->call(*this, arguments);
    case Type::kMethod: {
      const Method& method = *callee.method;
      if (method.callee.is_text()) return call_method(*this, method.self, method.callee.text(), arguments);
      arguments.positional.insert(arguments.positional.begin(), method.self);
      return call(method.callee, arguments);
    }
    default: {
      if (const List* choices = callee.choices()) {
        for (const Value& choice : snapshot(choices->items)) {
          note_members(choice);
          // Under a name that is not known.
          if (choice.is(Type::kModule)) note_possible_call({choice});
          if (choice.is(Type::kClass)) note_methods(*choice.object, Methods::kAll);
          if (choice.is(Type::kClass)) note_skipped(choice);
          if (choice.is_function()) perhaps([&] { call_if_it_may_load(choice, arguments); });
        }
      }
      if (callee.is_compiled()) {
        const Value result = call_compiled(callee, arguments);
        call_unseen(arguments);
        return result;
      }
      if (callee.is(Type::kContext)) note_skipped(callee);
      const Value method = special_method(callee, "__call__");
      return method.is_set() ? call(method, arguments) : call_unseen(arguments);
    }
  }
}

// A raise or an import hangs on the call.
bool Evaluator::is_demanded() {
  return decisive_ != nullptr && !speculating() && footing_.is_sure_within_module() &&
         demanded_calls_[decisive_]++ < kDemandedCalls;
}

bool Evaluator::worth_calling(Function& function) {
  int depth = 0;
  for (const Frame* frame = frame_; frame->locals != frame->globals; frame = frame->caller) {
    if (++depth > kLoaderCallDepth) return false;
  }
  if (function.enclosing->source->is_model) return true;
  const Code& code = *function.definition->code;
  const uint64_t wasted = wasted_steps(code);
  const bool is_over_budget = depth > kCallDepth || exhausted();
  if (!is_over_budget) {
    if (shortfall_.thorough) return true;
    if (wasted < kAllowance && footing_.calls < kUncertainCallDepth && !speculating()) return true;
    const auto [mentions, is_new] = mentions_loading_.try_emplace(&code);
    if (is_new) mentions->second = mentions_loading(code);
    if (mentions->second) return wasted < kLoaderAllowance || is_demanded();
    if (is_demanded()) return true;
  }
  // Only its own allowance stops a function that may load something.
  if (speculating() || wasted >= kLoaderAllowance) return false;
  const Reachable& reachable = reach_.of(function);
  return reachable.opens_library || (is_over_budget && wasted < kAllowance && may_load(reachable));
}

Value Evaluator::skip_call(const Value& callee, const Arguments& arguments) {
  Function& function = *callee.function;
  shortfall_.call_passed_over = function.was_called = true;
  writes_.note(function);
  note_skipped(callee);
  note_methods_called_by(function, arguments);
  const auto is_own_name = [&](const Value& argument) {
    return identical(argument, text_view(frame_->source->module));
  };
  if (frame_->is_module && !speculating() && std::ranges::any_of(arguments.positional, is_own_name))
    note_module_given_to(function);
  return call_unseen(arguments, writes_.may_change_arguments(function));
}

// Only its first result is kept here, so one with parameters runs each time. Its cache may have been cleared.
Value Evaluator::run_cached(Frame& frame) {
  const Heap::Watch watch(heap_);
  heap_.renew(*frame.locals);
  const bool is_repeated = frame.function->first_result.is_set();
  if (is_repeated && frame.function->definition->parts.empty()) {
    assume();
    return frame.function->first_result;
  }
  const Value result = run_function(frame);
  if (is_repeated) watch.doubt();
  if (result.is_changeable() && (is_repeated || !result.is(Type::kInstance))) Heap::make_stale(result);
  if (result.is(Type::kInstance) && is_repeated) Heap::make_stale(frame.function->first_result);
  if (!is_repeated) frame.function->first_result = result;
  return result;
}

Value Evaluator::call_function(const Value& callee, Arguments& arguments) {
  Function& function = *callee.function;
  Code& code = *function.definition->code;
  // A server's script only finds its main function, whose note reads the command line for itself.
  if (function.enclosing->source->is_note && modules_.is_running_program() && frame_ != nullptr &&
      frame_->is_module && frame_->source->module == kMainModule && arguments.positional.empty())
    heap_.hangs_on_stale() = false;
  try {
    parse_body(code, limits());
  } catch (const Error& error) {
    doubt(Doubt::Kind::kSource, fmt::format("{}: {}", function.enclosing->source->file, error.what()));
    return call_unseen(arguments);
  }
  if (!arguments.keywords.empty()) check_keywords(function, arguments);
  // A coroutine runs only once it is handed to an event loop.
  if (code.is_async) {
    writes_.note(function);
    if (writes_.may_change_arguments(function))
      std::ranges::for_each(arguments.positional, [](const Value& each) { Heap::make_stale(each); });
    return heap_.one_of(callee);
  }
  if (!worth_calling(function)) return skip_call(callee, arguments);
  if (function.is_wrapped) assume();
  Frame& frame = *new_frame(function.enclosing);
  frame.function = &function;
  frame.self = arguments[0];
  // A call that lacks arguments is meant for the wrapper of a decorator that was not followed.
  if (!bind_parameters(frame, arguments) && function.is_wrapped) {
    writes_.note(function);
    return guess();
  }
  if (!code.is_generator) return function.is_cached ? run_cached(frame) : run_function(frame);
  return {.type = callee.is(Type::kContextFunction) ? Type::kContext : Type::kGenerator, .frame = &frame};
}

// Another release of a package may lack a parameter that its caller names.
void Evaluator::check_keywords(const Function& function, const Arguments& arguments) {
  const Source& source = *function.enclosing->source;
  const Value self = arguments[0];
  const bool may_be_replaced =
      function.is_wrapped ||
      (function.owner != nullptr &&
       (function.owner->foreign || (self.is(Type::kInstance) && self.object->type->foreign)));
  if (may_be_replaced || source.is_model || frame_->source->is_model ||
      top_level(source.module) == top_level(frame_->source->module))
    return;
  for (const auto& [name, value] : arguments.keywords) {
    const auto takes_it = [&keyword = name](const Node* parameter) {
      return parameter->text == keyword ||
             static_cast<ParameterKind>(parameter->number) == ParameterKind::kKeywords;
    };
    if (value.is_unknown() && arguments.open) continue;
    if (std::ranges::any_of(function.definition->parts, takes_it)) continue;
    const bool names_class = function.owner != nullptr && machine_.platform().minor >= 10;
    raise_for(Certainty::kCertain, "TypeError",
              fmt::format("{}{}() got an unexpected keyword argument '{}'",
                          names_class ? std::string(function.owner->name) + "." : "",
                          function.definition->text, name));
    return;
  }
}

// Gives whether there were enough arguments.
bool Evaluator::bind_parameters(Frame& frame, const Arguments& arguments) {
  const Function& function = *frame.function;
  const auto parameters = function.definition->parts;
  charge(parameters.size() * (arguments.keywords.size() + 1) / 8);
  size_t next = 0;
  bool has_all = true;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const Node& parameter = *parameters[index];
    Value value;
    switch (static_cast<ParameterKind>(parameter.number)) {
      case ParameterKind::kPlain: value = arguments.at(next++, parameter.text); break;
      case ParameterKind::kKeywordOnly: value = arguments.at(SIZE_MAX, parameter.text); break;
      case ParameterKind::kRest:
        value = heap_.sequence(
            Type::kTuple,
            std::span(arguments.positional).subspan(std::min(next, arguments.positional.size())));
        if (arguments.open) value.list->doubt_from(value.list->items.size());
        break;
      case ParameterKind::kKeywords:
        value = value_of(heap_.dict());
        value.dict->open = arguments.open;
        for (const auto& [name, given] : arguments.keywords) {
          if (!frame.locals->get(name).is_set()) value.dict->put(name, given);
        }
        break;
    }
    has_all &= value.is_set() || parameter.parts[0] != nullptr || arguments.open;
    frame.locals->put(parameter.text, value.is_set() ? value : function.defaults[index]);
  }
  return has_all;
}

Value Evaluator::run_function(Frame& frame) {
  Code& code = *frame.function->definition->code;
  const bool counts = heap_.in_branch() && !frame.source->is_model;
  const Scoped calls(footing_.calls, footing_.calls + (counts ? 1 : 0));
  frame.function->was_called = true;
  const uint64_t first_step = steps_;
  const uint64_t progress = progress_;
  const Flow flow = run_in(frame, *code.body);
  uint64_t& wasted = wasted_steps(code);
  wasted = progress == progress_ ? wasted + (steps_ - first_step) : 0;
  if (flow == kRaise) throw Raised{raised_};
  if (is_placeholder(*code.body)) return kUnknown;
  const Value result = (flow & kNext) != 0 ? Heap::either(frame.result, kNone) : frame.result;
  return result.is_set() ? result : kUnknown;
}

Value Evaluator::instantiate(Object& type, Arguments& arguments) {
  if (type.is_enum) {
    call_if_it_may_load(type.inherited("_missing_").as_plain_function(), {.open = true});
    return call_unseen(arguments, false);
  }
  if (type.is_metaclass) note_metaclass(type);
  if (type.compiled_base != 0)
    note_possible_call({Value{.type = Type::kUnknown, .size = type.compiled_base}});
  Value instance = value_of(heap_.object(), Type::kInstance);
  instance.object->type = &type;
  call_hook(value_of(&type, Type::kClass), "__call__", {});
  note_methods(type, Methods::kHooks);
  // The one may give another instance, and the other another attribute.
  instance.object->attributes->stale =
      (type.type != nullptr && type.type->inherited("__call__").is_set()) ||
      (type.inherited("__getattribute__").is_function() && !type.derives_from("BaseException"));
  if (const Value creator = inherited(type, "__new__"); creator.is_set()) {
    Arguments with_class = arguments;
    with_class.positional.insert(with_class.positional.begin(), value_of(&type, Type::kClass));
    const Value created = call(creator, with_class);
    if (!created.is_unknown() && !created.is(Type::kInstance)) return created;
    if (created.is(Type::kInstance)) instance = created;
    Heap::expose(instance);
  }
  if (type.derives_from("BaseException")) {
    instance.object->attributes->put("args", heap_.sequence(Type::kTuple, arguments.positional));
  }
  const Value initializer = special_method(instance, "__init__");
  if (initializer.is_set()) {
    call(initializer, arguments);
  } else if (type.foreign) {
    call_unseen(arguments);
    for (const auto& [name, value] : arguments.keywords) {
      if (type.is_dataclass) instance.object->attributes->put(name, value);
    }
    if (const Value hook = special_method(instance, "__post_init__"); hook.is_set()) call(hook, {});
  }
  return instance;
}

Value Evaluator::super_object() {
  const Function* function = frame_->function;
  if (function == nullptr || function->owner == nullptr) return kUnknown;
  return heap_.method(value_of(function->owner, Type::kClass), frame_->self).as(Type::kSuper);
}

Value Evaluator::define_function(const Node& definition) {
  llvm::SmallVector<Value, 16> defaults;
  for (const Node* parameter : definition.parts) {
    defaults.push_back(parameter->parts[0] != nullptr ? evaluate((*parameter)[0]) : kUnknown);
  }
  Arena& arena = heap_.arena();
  auto* function = arena.make<Function>(&definition, frame_, frame_->defines, arena.copy<Value>(defaults));
  // A module's hook stores no more than it would answer.
  if (!frame_->is_module || definition.text != "__getattr__") writes_.note_later(*function);
  if (frame_->source->is_own) note_own_function(*function);
  return {.type = Type::kFunction, .function = function};
}

Value Evaluator::evaluate_base(const Node& base) {
  const Value value = evaluate(base.kind == Syntax::kKeyword ? base[0] : base);
  if (!value.is_unknown() || base.kind != Syntax::kSubscript) return value;
  // Whatever `Base[T]` gives, it brings that class.
  const Value generic = value_named(base[0], *frame_, nullptr);
  return generic.is(Type::kClass) ? generic : value;
}

Value Evaluator::define_class(const Node& definition) {
  Object* type = heap_.object(definition.text);
  llvm::SmallVector<Object*, 16> ancestors = {type};
  llvm::SmallVector<Object*, 4> hidden;
  bool hides = false;
  Value metaclass;
  for (const Node* part : definition.parts.subspan(1)) {
    const Value base = evaluate_base(*part);
    if (definition.parts.size() == 2 && is_absent_stand_in(*part, base))
      raise_for(Certainty::kCertain, "TypeError", "NoneType takes no arguments");
    if (part->kind == Syntax::kKeyword && part->text == "metaclass") metaclass = base;
    if (part->kind == Syntax::kKeyword || !base.is(Type::kClass) || ancestors.size() > kAncestors) {
      const bool harmless = base.is(Type::kNative) ? base.native->name == "object"
                                                   : base.is(Type::kClass) && base.object->name == "ABCMeta";
      type->foreign = type->foreign || !harmless;
      hides |= !harmless && part->kind != Syntax::kKeyword;
      type->is_metaclass |= base.is(Type::kNative) && base.native->name == "type";
      type->has_unseen_base |= part->kind != Syntax::kKeyword && base.is_unknown();
      if (part->kind != Syntax::kKeyword && base.is_compiled()) type->compiled_base = base.size;
      continue;
    }
    const std::span<Object*> behind = hides ? base.object->ancestors : base.object->hidden;
    hidden.append(behind.begin(), behind.end());
    hides |= base.object->foreign && !base.object->is_dataclass;
    type->foreign = type->foreign || base.object->foreign;
    type->has_unseen_base |= base.object->has_unseen_base;
    if (type->compiled_base == 0) type->compiled_base = base.object->compiled_base;
    type->is_enum |= base.object->is_enum;
    type->is_metaclass |= base.object->is_metaclass || base.object->name == "ABCMeta";
    // A shared ancestor goes last, which is Python's order in all but contrived cases.
    for (Object* ancestor : base.object->ancestors) {
      ancestors.erase(std::remove(ancestors.begin(), ancestors.end(), ancestor), ancestors.end());
      ancestors.push_back(ancestor);
    }
  }
  type->ancestors = heap_.arena().copy<Object*>(ancestors);
  std::ranges::sort(hidden);
  hidden.erase(std::unique(hidden.begin(), hidden.end()), hidden.end());
  type->hidden = heap_.arena().copy<Object*>(hidden);
  Frame& frame = *new_frame(frame_);
  frame.locals = type->attributes;
  type->attributes->put("__module__", text_view(frame.source->module));
  frame.defines = type;
  if (run_in(frame, definition[0]) == kRaise) throw Raised{raised_};
  run_class_hooks(*type, metaclass);
  // Its members are made now.
  if (type->is_enum) note_skipped(value_of(type, Type::kClass));
  return value_of(type, Type::kClass);
}

// A decorator that is not followed is taken to leave the function as it is. That is a guess, so it is stale.
Value Evaluator::decorate(const Node& expression) {
  const Node& decorator_syntax = expression[0];
  if (decorator_syntax.kind == Syntax::kAttribute &&
      (decorator_syntax.text == "setter" || decorator_syntax.text == "deleter")) {
    const Value property = evaluate(decorator_syntax[0]);
    if (property.is(Type::kProperty) && decorator_syntax.text == "setter" &&
        expression[1].kind == Syntax::kFunction)
      property.function->setter = define_function(expression[1]).function;
    return property;
  }
  const Value decorator = evaluate(decorator_syntax);
  const Value defined = evaluate(expression[1]);
  if (is_absent_stand_in(decorator_syntax, decorator))
    raise_for(Certainty::kCertain, "TypeError", kNotCallable);
  const Scoped decorating(decorating_, true);
  const Value result = call(decorator, {defined});
  if (result.is_function()) result.function->is_open = true;
  if (!result.is_unknown()) return result;
  if (defined.is_function()) {
    defined.function->is_wrapped = defined.function->is_open = true;
    heap_.hangs_on_stale() = true;
    // It may have become a property.
    if (frame_->defines != nullptr && defined.function->definition->parts.size() == 1)
      return heap_.one_of(defined.as_plain_function());
  }
  if (defined.is(Type::kClass)) {
    defined.object->is_dataclass = false;
    defined.object->foreign = true;
  }
  return defined;
}

}  // namespace hostfit::python
