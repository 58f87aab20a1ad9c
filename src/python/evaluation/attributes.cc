#include <fmt/format.h>

#include "python/evaluation/evaluator.h"
#include "python/importing/modules.h"
#include "python/importing/standard_tables.h"
#include "python/models/natives.h"
#include "python/module_name.h"

namespace hostfit::python {
namespace {

constexpr auto kSetByPython = std::to_array<std::string_view>(
    {"__class__", "__builtins__", "__cached__", "__annotations__", "__warningregistry__"});
constexpr auto kNamespaces =
    std::to_array<std::string_view>({"__dict__", "__globals__", "f_globals", "f_locals"});

bool may_have_more(const Object& type) {
  return type.foreign || std::ranges::any_of(type.ancestors, [](const Object* ancestor) {
           return ancestor->attributes->open;
         });
}

}  // namespace

Value Evaluator::attribute(const Value& object, std::string_view name) {
  refusal_ = {};
  const Value found = find_attribute(object, name);
  if (found.is_set() && !(found.is_unknown() && object.is(Type::kModule) && modules_.is_extension(object)))
    return found;
  if (object.is(Type::kClass)) return missing_class_attribute(*object.object, name);
  if (!object.is(Type::kModule)) return raise_if_awaited("AttributeError");
  const bool was_refused = !found.is_set() && refusal_.is_set();
  const Value words = was_refused ? to_text(Value(refusal_)) : kUnknown;
  const std::string message =
      words.is_text() ? std::string(words.text()) : modules_.no_attribute(*object.object, name);
  if (found.is_set()) return compiled_attribute(object, name, "AttributeError", message);
  const Certainty lack = modules_.lack_of(object, name);
  if (lack != Certainty::kCertain && !modules_.is_complete(*object.object, name)) assume();
  return raise_for(lack, "AttributeError", message);
}

// Another release of a package may have removed it. Within one package the fault is more likely the model's.
Value Evaluator::missing_class_attribute(const Object& type, std::string_view name) {
  const Value module = type.attributes->get("__module__");
  const bool is_of_other_package = module.is(Type::kStr) && !frame_->source->is_model &&
                                   top_level(module.text()) != top_level(frame_->source->module) &&
                                   standard_module(top_level(module.text())) == nullptr;
  if (!(type.is_enum || is_of_other_package) || type.inherited("__init_subclass__").is_set() ||
      certainty_here() != Certainty::kCertain)
    return raise_if_awaited("AttributeError");
  return raise_for(Certainty::kCertain, "AttributeError",
                   type.is_enum && machine_.platform().minor < 12
                       ? std::string(name)
                       : fmt::format("type object '{}' has no attribute '{}'", type.name, name));
}

Value Evaluator::compiled_attribute(const Value& module, std::string_view name, std::string_view type,
                                    std::string_view message) {
  if (const Certainty lack = modules_.lack_of(module, name); lack != Certainty::kUnknown)
    raise_for(lack, type, message);
  return compiled_name({{module.object->name}}, name);
}

Value Evaluator::unlisted_name(const Dict& scope, std::string_view name) {
  const Object* source = modules_.star_extension_of(scope);
  return source != nullptr ? compiled_name({{source->name}}, name) : kUnknown;
}

Value Evaluator::find_attribute(const Value& object, std::string_view name) {
  const Value found = member_of(object, name);
  note_read(object, name, found);
  return found;
}

Value Evaluator::member_of(const Value& object, std::string_view name) {
  switch (object.type) {
    case Type::kModule: return module_attribute(object, name);
    case Type::kInstance: return instance_attribute(object, name);
    case Type::kClass: return class_attribute(object, name);
    case Type::kSuper: {
      const Value self = object.method->self;
      if (!self.is_object()) return guess();
      Object& type = self.is(Type::kInstance) ? *self.object->type : *self.object;
      const Value member = inherited(type, name, object.method->callee.object);
      if (member.is_set()) return bound(member, self.is(Type::kInstance) ? self : Value(), type);
      if (type.foreign || name != "__init__") Heap::expose(self);
      if (name == "__setattr__") Heap::make_stale(self);
      return kUnknown;
    }
    case Type::kFunction: return function_attribute(*object.function, name);
    case Type::kNone: return name.starts_with("__") ? guess() : Value();
    default: break;
  }
  if (object.is_unknown()) {
    // It may be a property, or a table that is known by another way.
    writes_.note_pending();
    writes_.note_table(name);
    if (object.is_any_attribute && is_changer(name)) writes_.note_change_of(object);
  }
  if (object.is_unknown() && contains(kNamespaces, name)) return unknown_namespace();
  if (object.is(Type::kTuple) && object.list->fields != nullptr) {
    if (const Value field = object.list->fields->get(name); field.is_set()) return field;
  }
  if (has_method(object.type, name)) return heap_.method(text_view(name), object);
  const Value unknown = guess();
  return object.is_compiled() ? compiled_member(object, name) : unknown;
}

Value Evaluator::unknown_namespace() {
  guess();
  Dict* variables = heap_.dict();
  variables->open = true;
  variables->role = Dict::Role::kOfUnknownObject;
  return value_of(variables);
}

Value Evaluator::class_attribute(const Value& type, std::string_view name) {
  Object& object = *type.object;
  if (name == "__name__") return text_view(object.name);
  if (const Value module = name == "__module__" ? object.attributes->get(name) : Value(); module.is_set())
    return module;
  if (object.is_enum && name == "__members__") return enum_members(object);
  if (const Value member = object.is_enum ? enum_member(object, name) : Value(); member.is_set())
    return member;
  if (const Value member = inherited(object, name); member.is_set()) return bound(member, {}, object);
  call_hook(type, "__getattr__", {text_view(name)});
  // A private name is spelled otherwise outside its class.
  const bool may_be_there = may_have_more(object) || object.type != nullptr || name.starts_with('_') ||
                            name == "mro" || object.inherited("__slots__").is_set();
  return may_be_there ? guess() : Value();
}

Value Evaluator::function_attribute(const Function& function, std::string_view name) {
  const Dict::Entry* own =
      function.attributes != nullptr ? function.attributes->find(text_view(name)) : nullptr;
  // Its attributes are not traced through skipped code.
  if ((own != nullptr || name == "__name__") && (function.is_open || writes_.may_have_set(name))) assume();
  if (own != nullptr) return own->doubtful ? guess() : own->value;
  if (name == "__name__") return text_view(function.name);
  if (name == "__globals__")
    return function.is_open ? unknown_namespace() : value_of(function.enclosing->globals);
  return function.is_open || function.enclosing->source->is_model || name.starts_with("__") ? guess()
                                                                                            : Value();
}

// A base that is not modelled may have a member of that name, which comes first.
Value Evaluator::inherited(const Object& type, std::string_view name, const Object* after) {
  const Value member = type.inherited(name, after);
  const auto holds_it = [&](const Object* ancestor) {
    return identical(ancestor->attributes->get(name), member);
  };
  if (member.is_set() && std::ranges::any_of(type.hidden, holds_it)) assume();
  return member;
}

// A member of a class, as an instance sees it, or the class itself when `self` is unset.
Value Evaluator::bound(const Value& member, const Value& self, Object& type) {
  switch (member.type) {
    case Type::kFunction:
    case Type::kContextFunction: return self.is_set() ? heap_.method(member, self) : member;
    case Type::kStaticMethod: return member.as(Type::kFunction);
    case Type::kClassMethod: return heap_.method(member.as(Type::kFunction), value_of(&type, Type::kClass));
    case Type::kProperty: return self.is_set() ? call(member.as(Type::kFunction), {self}) : kUnknown;
    default:
      if (const Value getter = special_method(member, "__get__"); getter.is_set()) {
        if (self.is_set()) return call(getter, {self, value_of(&type, Type::kClass)});
        call_hook(member, "__get__", {kNone, value_of(&type, Type::kClass)});
        return kUnknown;
      }
      // It may be a descriptor, which gets the instance.
      if (member.is(Type::kUnknown) && self.is_set() && !type.foreign) Heap::make_stale(self);
      // An enum, a dataclass or a metaclass may give something other than what was assigned.
      if (type.type != nullptr && type.type->inherited("__new__").is_set()) {
        assume();
        if (self.is_set() && !type.has_unseen_base && !type.is_enum && !type.is_dataclass) return member;
      }
      return type.foreign || type.is_enum ? kUnknown : member;
  }
}

Value Evaluator::special_method(const Value& object, std::string_view name) {
  if (!object.is(Type::kInstance)) return {};
  const Value member = inherited(*object.object->type, name);
  if (!member.is_set()) return {};
  return member.is(Type::kFunction) ? heap_.method(member, object) : kUnknown;
}

// `open` says that the object may have the attribute without asking the hook.
Value Evaluator::ask_getattr(const Value& hook, std::string_view name, bool open) {
  const Value error = builtins_->get("AttributeError");
  catchers_.push_back({nullptr, frame_, error});
  Value result;
  const Flow flow = guarded([&] {
    result = call(hook, {heap_.text(name)});
    return kNext;
  });
  catchers_.pop_back();
  if (flow != kRaise) return result;
  const Object& exception = *raised_.object;
  if (exception.failure >= 0) throw Raised{raised_};
  if (open) return guess();
  if (!contains(exception.type->ancestors, error.object)) throw Raised{raised_};
  refusal_ = raised_;
  return {};
}

Value Evaluator::module_attribute(const Value& module, std::string_view name) {
  Dict& attributes = *module.object->attributes;
  if (const Dict::Entry* entry = attributes.find(text_view(name))) {
    if (entry->doubtful) guess();
    return entry->value;
  }
  if (name == "__dict__") return value_of(&attributes);
  if (name == "__spec__") return modules_.spec_of(attributes);
  if (name == "__loader__") return attribute(modules_.spec_of(attributes), "loader");
  if (contains(kSetByPython, name)) return guess();
  if (const Value hook = attributes.get("__getattr__"); hook.is_set()) {
    return ask_getattr(hook, name, modules_.may_have_unlisted(*module.object, name));
  }
  // A model lists what other platforms and other Pythons have.
  if (const Value absent = attributes.get("_absent");
      module.object->foreign && absent.is(Type::kTuple) && absent.list->holds(text_view(name)) == true) {
    return {};
  }
  if (const Value model = modules_.modelled_submodule(module, name); model.is_set()) return model;
  if (modules_.lacks_standard_name(module, name)) return {};
  if (!modules_.may_have_unlisted(*module.object, name)) return {};
  guess();
  return unlisted_name(attributes, name);
}

Value Evaluator::instance_attribute(const Value& instance, std::string_view name) {
  Object& object = *instance.object;
  if (const Dict::Entry* own = object.attributes->find(text_view(name))) {
    const Value fallback = own->doubtful ? object.type->inherited(name) : Value();
    return fallback.is_set() && !own->value.is_function() ? Heap::either(own->value, fallback) : own->value;
  }
  if (const Value member = inherited(*object.type, name); member.is_set()) {
    return member.is_function() || !object.attributes->open ? bound(member, instance, *object.type)
                                                            : kUnknown;
  }
  if (name == "__dict__") return value_of(object.attributes);
  if (name == "__class__") return value_of(object.type, Type::kClass);
  if (name == "__setattr__") {
    Heap::expose(instance);
    Heap::make_stale(instance);
  }
  const bool open = object.attributes->open || may_have_more(*object.type);
  if (const Value hook = special_method(instance, "__getattr__"); hook.is_set()) {
    return ask_getattr(hook, name, open);
  }
  if (object.type->has_unseen_base) note_methods(*object.type, Methods::kAll);
  return open || name.starts_with("__") ? guess() : Value();
}

void Evaluator::set_attribute(const Value& object, std::string_view name, const Value& value) {
  if (object.is(Type::kFunction)) {
    Dict*& attributes = object.function->attributes;
    if (attributes == nullptr) attributes = heap_.dict();
    heap_.store(*attributes, text_view(name), value, heap_.in_branch());
  }
  if (object.is_unknown()) writes_.note_attribute(name);
  if (!object.is_object()) return;
  if (object.is(Type::kModule) && name == "__class__") {
    const Value hook = value.is(Type::kClass) ? value.object->inherited("__getattr__") : Value();
    if (hook.is(Type::kFunction) && !object.object->attributes->get("__getattr__").is_set())
      heap_.store(*object.object->attributes, text_view("__getattr__"), heap_.method(hook, object), true);
    for (const Dict::Entry& entry :
         value.is(Type::kClass) ? snapshot(value.object->attributes->entries) : std::vector<Dict::Entry>()) {
      if (entry.value.is(Type::kProperty) && entry.value.function->setter != nullptr)
        writes_.note(*entry.value.function->setter);
    }
    return Heap::expose(object);
  }
  if (object.is(Type::kInstance) && (name == "__dict__" || name == "__class__")) {
    Heap::make_stale(value.is(Type::kDict) ? value : Value());
    Heap::make_stale(object);
    Heap::expose(object);
    if (value.is(Type::kClass)) object.object->type = value.object;
    return;
  }
  // A setter is followed only for what it loads.
  const Value member = object.is(Type::kInstance) ? object.object->type->inherited(name) : Value();
  if (member.is(Type::kInstance)) call_hook(member, "__set__", {object, value});
  const bool is_property = member.is(Type::kProperty);
  const bool is_intercepted =
      special_method(member, "__set__").is_set() || special_method(object, "__setattr__").is_set();
  if (is_intercepted) Heap::make_stale(*object.object->attributes, name);
  if (is_property && member.function->setter != nullptr)
    call_if_it_may_load({.type = Type::kFunction, .function = member.function->setter},
                        {.positional = {object, value}});
  heap_.store(*object.object->attributes, name, is_property ? kUnknown : value);
}

void Evaluator::set_item(const Value& object, const Value& key, const Value& value) {
  if (object.is(Type::kDict)) {
    if (object.dict == modules_.loaded()) modules_.note_entry(key);
    if (!value.is_set() && object.dict->holds(key) != true) guess();
    if (object.dict->role == Dict::Role::kOfUnknownObject) {
      key.is(Type::kStr) ? writes_.note_attribute(key.text())
                         : note_computed_names(Namespace::kCallers, *frame_);
    }
    heap_.store(*object.dict, key, value);
  } else if (object.is(Type::kList)) {
    List& list = *object.list;
    if (!key.is_number() || key.number < 0 || static_cast<size_t>(key.number) >= list.items.size()) {
      guess();
      return heap_.forget_from(list, 0);
    }
    heap_.will_change(list, key.number);
    if (value.is_set()) {
      list.items[key.number] = value;
    } else {
      call(attribute(object, "pop"), {key});
    }
  } else if (const Value method = special_method(object, "__setitem__"); method.is_set() && value.is_set()) {
    call(method, {key, value});
  } else {
    operate_unseen(object);
    writes_.note_change_of(object);
    if (object.is(Type::kInstance)) Heap::make_stale(object);
  }
}

}  // namespace hostfit::python
