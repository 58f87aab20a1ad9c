// Which compiled code the import calls. An unknown value remembers where in a compiled file it came from. For
// when that is lost, the names of the methods that are called on any unknown value are kept too.
#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/module_name.h"

namespace hostfit::python {

Value Evaluator::compiled_value(const CompiledName& name) {
  compiled_names_.push_back(name);
  return {.type = Type::kUnknown, .size = static_cast<uint32_t>(compiled_names_.size())};
}

Value Evaluator::compiled_name(CompiledName source, std::string_view name) {
  source.name = heap_.arena().copy(name);
  note_compiled_file(source.file);
  return compiled_value(source);
}

void Evaluator::note_compiled_file(const CompiledFile& file) {
  compiled_users_[std::string(top_level(modules_.importing()))].files.insert(file);
  compiled_users_[std::string(top_level(frame_->source->module))].files.insert(file);
}

Value Evaluator::compiled_member(const Value& object, std::string_view name) {
  const CompiledName holder = compiled_names_[object.compiled_index()];
  if (holder.file.library) return kUnknown;
  // It may be a property.
  if (holder.is_result) note_unplaced_method(*frame_->source, name);
  return compiled_value({.file = holder.file,
                         .name = heap_.arena().copy(name),
                         .owner = holder.owner || object.may_be_another() ? "" : holder.name});
}

void Evaluator::note_unplaced_method(const Source& caller, std::string_view name) {
  const auto user = compiled_users_.find(top_level(caller.module));
  if (user != compiled_users_.end() && !speculating()) user->second.methods.insert(heap_.arena().copy(name));
}

void Evaluator::list_unplaced_methods() {
  for (const MethodsCalled* called : std::exchange(unplaced_callers_, {})) {
    const auto user = compiled_users_.find(top_level(called->source->module));
    if (user != compiled_users_.end())
      user->second.methods.insert(called->names.begin(), called->names.end());
  }
  for (auto& [package, user] : compiled_users_) {
    if (user.methods.empty()) continue;
    const MethodCall call{.kind = MethodCall::Kind::kOnAnything,
                          .members = {user.methods.begin(), user.methods.end()}};
    for (const CompiledFile& file : user.files)
      outcome_.calls.push_back({std::string(file.module), file.library, call});
    user.methods.clear();
  }
}

CompiledCall Evaluator::CompiledName::call() const {
  using enum MethodCall::Kind;
  // Calling an object is an operator too.
  const MethodCall::Kind kind = file.library ? kExport : is_result ? kOperator : owner ? kMethod : kOwn;
  return {std::string(file.module),
          file.library,
          {.kind = kind,
           .name = std::string(name),
           .owner = std::string(owner.value_or("")),
           .is_implied = is_implied}};
}

void Evaluator::list_possible_call(CompiledName called, bool is_implied) {
  if (called.is_result) called.name = "";
  called.is_implied = is_implied;
  if (!speculating() && possible_calls_.insert(called).second) outcome_.calls.push_back(called.call());
}

void Evaluator::note_possible_call(const CompiledCallee& callee, bool is_implied) {
  const Value& value = callee.value;
  if (value.is(Type::kModule)) {
    if (!modules_.is_extension(value)) return;
    note_compiled_file({value.object->name});
    list_possible_call({{value.object->name}, callee.name}, is_implied);
    return;
  }
  const CompiledName called = compiled_names_[value.compiled_index()];
  if (!callee.name.empty()) {
    if (!called.file.library) list_possible_call({called.file, callee.name, ""}, is_implied);
    return;
  }
  list_possible_call(called, is_implied);
  if ((value.size & Value::kOrAnotherCompiled) == 0 || is_implied || speculating()) return;
  // Which the other is was not kept, so it may be any that was taken.
  for (; first_unswept_name_ < compiled_names_.size(); ++first_unswept_name_) {
    const CompiledName& other = compiled_names_[first_unswept_name_];
    if (!other.is_result) list_possible_call(other, true);
  }
}

void Evaluator::note_compiled_operand(const Value& operand) {
  if (!operand.is_compiled()) return;
  const CompiledFile file = compiled_names_[operand.compiled_index()].file;
  if (!file.library) list_possible_call({.file = file, .is_result = true}, true);
}

void Evaluator::note_compiled_callees(Function& function) {
  if (speculating() || !compiled_callers_.insert(&function).second) return;
  const Reachable& reachable = reach_.of(function);
  for (const CompiledCallee& callee : reachable.compiled) note_possible_call(callee);
  unplaced_callers_.insert(reachable.all_methods.begin(), reachable.all_methods.end());
}

// Gives the result.
Value Evaluator::call_compiled(const Value& callee, const Arguments& arguments) {
  constexpr size_t kMostCalls = 2048;
  CompiledName& called = compiled_names_[callee.compiled_index()];
  const bool is_sure = footing_.is_sure() && !footing_.may_have_left;
  if (!is_sure || callee.may_be_another() || called.is_result || outcome_.calls.size() >= kMostCalls) {
    note_possible_call({callee});
  } else if (!speculating() && !called.is_surely_called) {
    // Other arguments may take another way.
    called.is_surely_called = arguments.positional.empty();
    CompiledCall made = called.call();
    made.call.is_certain = true;
    made.call.is_guarded = may_be_swallowed("ImportError") || may_be_swallowed("RuntimeError");
    if (!arguments.open && arguments.keywords.empty() && !heap_.hangs_on_stale()) {
      made.call.numbers.emplace();
      for (const Value& each : arguments.positional)
        made.call.numbers->push_back(each.is_number() ? std::optional(each.number) : std::nullopt);
    }
    if (outcome_.calls.empty() || outcome_.calls.back() != made) outcome_.calls.push_back(std::move(made));
  }
  if (footing_.is_sure() && catchers_.empty() && !called.owner && !called.is_result) {
    for (const size_t index : failed_loads_) {
      Load& load = outcome_.loads[index];
      load.precedes_compiled_call |= !load.place.through.empty() &&
                                     top_level(load.place.through.back()) == top_level(called.file.module);
    }
  }
  if (called.file.library) return kUnknown;
  const bool is_own = !called.owner && !called.is_result && !callee.may_be_another();
  return compiled_value({.file = called.file, .name = is_own ? called.name : "", .is_result = true});
}

}  // namespace hostfit::python
