// The calls that Python and its library make by themselves: of special methods, of the methods that a
// subclass overrides, and of whatever they were handed. Few are modelled, so they are noted as skipped code.
#include "python/evaluation/evaluator.h"

namespace hostfit::python {
namespace {

// A larger container is a table to choose from later, more likely than a list of things to call now.
constexpr size_t kMostHandedItems = 8;

bool is_hook(std::string_view name) {
  return name == "__setattr__" || name == "__getattribute__" || name == "__hash__";
}

// The others are followed where they are called, or are not called during an import.
bool is_operator(std::string_view name) {
  constexpr auto kOthers =
      std::to_array<std::string_view>({"__init__", "__new__", "__del__", "__getattr__", "__call__",
                                       "__enter__", "__exit__", "__get__", "__init_subclass__"});
  return name.starts_with("__") && name.ends_with("__") && !contains(kOthers, name);
}

bool is_library_class(const Value& value) {
  return value.is(Type::kClass) && value.object->derives_from("CDLL");
}

}  // namespace

void Evaluator::note_methods(const Object& type, Methods which) {
  if (speculating() || !noted_holders_.insert({&type, static_cast<int>(which)}).second) return;
  for (const Object* ancestor : type.ancestors) {
    charge(ancestor->attributes->entries.size() / 16);
    for (const Dict::Entry& entry : snapshot(ancestor->attributes->entries)) {
      if (!entry.value.is_function() || !entry.key.is_text()) continue;
      const std::string_view name = entry.key.text();
      if (which == Methods::kHooks ? is_hook(name)
                                   : is_operator(name) || (which == Methods::kAll && !name.starts_with("__")))
        note_reachable(*entry.value.function);
    }
  }
}

void Evaluator::note_members(const Value& container) {
  const auto note = [&](const Value& member) {
    if (member.is_function()) note_reachable(*member.function);
    if (const Value compiled = compiled_behind(member); compiled.is_set())
      note_possible_call({compiled}, true);
  };
  if (container.is_sequence()) std::ranges::for_each(snapshot(container.list->items), note);
  const Dict* dict = container.is(Type::kDict)     ? container.dict
                     : container.is(Type::kModule) ? container.object->attributes
                                                   : nullptr;
  if (dict == nullptr || speculating() ||
      !noted_holders_.insert({dict, static_cast<int>(Methods::kAll)}).second)
    return;
  for (const Dict::Entry& entry : snapshot(dict->entries)) note(entry.value);
}

// A function that is skipped may call the methods of its arguments.
void Evaluator::note_methods_called_by(Function& function, const Arguments& arguments) {
  for (const Value& argument : arguments.positional) {
    if (!argument.is(Type::kInstance) || speculating() ||
        !noted_receivers_.insert({&function, argument.object->type}).second)
      continue;
    for (const std::string_view name : reach_.of(function).methods) {
      const Value own = argument.object->attributes->get(name);
      if (const Value method = own.is_set() ? own : argument.object->type->inherited(name);
          method.is_function())
        note_reachable(*method.function);
    }
  }
}

Value Evaluator::operate_unseen(const Value& operand, const Value& other) {
  for (const Value& value : {operand, other}) {
    note_compiled_operand(value);
    if (value.is(Type::kInstance)) note_methods(*value.object->type, Methods::kSpecial);
    if (value.is(Type::kClass) && value.object->type != nullptr)
      note_methods(*value.object->type, Methods::kSpecial);
  }
  return guess();
}

Value Evaluator::any_member_of(const Value& container) {
  guess();
  if (container.is_sequence()) {
    charge(container.list->items.size() / 64);
    Heap::make_items_stale(*container.list);
  } else if (container.is(Type::kDict)) {
    charge(container.dict->entries.size() / 64);
    for (const Dict::Entry& entry : container.dict->entries) {
      if (entry.value.is_changeable()) Heap::make_stale(entry.value);
    }
  }
  writes_.note_any_attribute_of(container);
  if (container.is_unknown() ||
      (container.is(Type::kDict) && container.dict->role == Dict::Role::kOfUnknownObject))
    return kAnyAttribute;
  return container.is_sequence() || container.is(Type::kDict) || container.is(Type::kModule)
             ? heap_.one_of(container)
             : kUnknown;
}

// It runs for each class that is made from one whose making was not followed.
void Evaluator::note_metaclass(const Object& metaclass) {
  for (const char* name : {"__new__", "__init__"}) {
    if (const Value hook = metaclass.inherited(name); hook.is_function()) writes_.note(*hook.function);
  }
}

void Evaluator::hand_over(const Value& argument, bool may_be_changed) {
  Heap::expose(argument);
  if (may_be_changed) Heap::make_stale(argument);
  if (argument.is_sequence() && argument.list->error != nullptr)
    perhaps([&] { raise_error_of(*argument.list); });
  if (argument.is(Type::kClass) && argument.object->is_metaclass) note_metaclass(*argument.object);
  // The callee may be `exec`, and the text a definition.
  if (argument.is(Type::kStr) && argument.text().starts_with("def ") && frame_->is_module)
    Heap::make_stale(*frame_->globals, trim(cut(argument.text().substr(4), "(").first));
  // A decorator rarely calls what it is given, and no callee is taken to call a class.
  if (decorating_) return;
  if (const Value compiled = compiled_behind(argument); compiled.is_set())
    note_possible_call({compiled}, true);
  if (argument.is(Type::kInstance)) {
    const Object& type = *argument.object->type;
    note_methods(type, type.has_unseen_base ? Methods::kAll : Methods::kSpecial);
  } else if (argument.is_sequence() || argument.is(Type::kDict)) {
    if ((argument.is_sequence() ? argument.list->items.size() : argument.dict->entries.size()) <=
        kMostHandedItems)
      note_members(argument);
  } else if (!argument.is(Type::kClass)) {
    note_skipped(argument);
  }
}

Value Evaluator::call_unseen(const Arguments& arguments, bool may_change_them) {
  writes_.note_pending();
  for (const Value& argument : arguments.positional) hand_over(argument, may_change_them);
  for (const auto& keyword : arguments.keywords) hand_over(keyword.second, may_change_them);
  if (is_library_class(arguments[0]) && !decorating_) perhaps([&] { call(arguments[0], {kUnknown}); });
  return guess();
}

// A special method is followed only for what it loads.
void Evaluator::call_hook(const Value& object, std::string_view name,
                          std::initializer_list<Value> arguments) {
  const Object* type = object.is_object() ? object.object->type : nullptr;
  const Value hook = type != nullptr ? type->inherited(name) : Value();
  if (!hook.is_function()) return;
  Arguments all{.positional = {object}, .open = true};
  all.positional.insert(all.positional.end(), arguments);
  call_if_it_may_load(hook.as_plain_function(), std::move(all));
}

void Evaluator::run_class_hooks(Object& type, const Value& metaclass) {
  const Value self = value_of(&type, Type::kClass);
  const Value name = text_view(type.name);
  call_if_it_may_load(type.inherited("__init_subclass__", &type).as_plain_function(),
                      {.positional = {self}, .open = true});
  for (const Dict::Entry& entry : snapshot(type.attributes->entries)) {
    if (entry.value.is(Type::kInstance)) call_hook(entry.value, "__set_name__", {self, entry.key});
  }
  if (metaclass.is(Type::kClass)) type.type = metaclass.object;
  for (const Object* ancestor : type.ancestors) type.type = type.type != nullptr ? type.type : ancestor->type;
  if (type.type == nullptr) return;
  for (const char* hook : {"__prepare__", "__new__"}) {
    call_if_it_may_load(type.type->inherited(hook).as_plain_function(),
                        {.positional = {value_of(type.type, Type::kClass), name}, .open = true});
  }
  call_hook(self, "__init__", {name});
}

}  // namespace hostfit::python
