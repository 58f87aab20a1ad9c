// The built-in functions that data/stdlib/builtins.py cannot express.
#include "python/importing/modules.h"
#include "python/models/natives.h"

namespace hostfit::python {
namespace {

std::string_view type_name(const Value& value) {
  if (stands_in(value)) return "";
  switch (value.type) {
    case Type::kBool: return "bool";
    case Type::kInt: return "int";
    case Type::kStr: return "str";
    case Type::kBytes: return "bytes";
    case Type::kTuple: return "tuple";
    case Type::kList: return "list";
    case Type::kSet: return "set";
    case Type::kDict: return "dict";
    case Type::kClass: return "type";
    default: return "";
  }
}

// An abstract class can be told of subclasses, and a metaclass can decide by itself.
bool knows_its_subclasses(const Object& type) {
  return !type.foreign && type.type == nullptr && !type.derives_from("ABC") && !type.derives_from("ABCMeta");
}

Truth is_subclass(const Object& type, const Value& wanted) {
  if (wanted.is(Type::kClass) && contains(type.ancestors, wanted.object)) return true;
  if (wanted.is(Type::kNative) && wanted.native->name == "object") return true;
  if (wanted.is(Type::kClass) && wanted.object->name == "PathLike")
    return type.inherited("__fspath__").is_set();
  const bool known =
      wanted.is(Type::kNative) || (wanted.is(Type::kClass) && knows_its_subclasses(*wanted.object));
  return known && !type.foreign ? Truth(false) : std::nullopt;
}

Truth is_instance(const Value& value, const Value& wanted) {
  if (value.is_unknown()) return std::nullopt;
  if (value.is(Type::kInstance)) {
    // A proxy passes for the class of what it stands for.
    const Truth derives = is_subclass(*value.object->type, wanted);
    return derives == false && value.object->type->inherited("__class__").is_set() ? std::nullopt : derives;
  }
  if (wanted.is(Type::kClass) && wanted.object->name == "ModuleType") return value.is(Type::kModule);
  // Giving a module another class makes it open.
  if (wanted.is(Type::kClass) && wanted.object->derives_from("ModuleType") &&
      !(value.is(Type::kModule) && value.object->attributes->open))
    return false;
  if (wanted.is(Type::kClass) && wanted.object->name == "PathLike") return false;
  if (wanted.is(Type::kClass)) return knows_its_subclasses(*wanted.object) ? Truth(false) : std::nullopt;
  if (!wanted.is(Type::kNative)) return std::nullopt;
  if (wanted.native->name == "type" && is_built_in_type(value)) return true;
  // A model may write a class as a function.
  if (wanted.native->name == "type" &&
      (value.is(Type::kNative) || (value.is_function() && value.function->enclosing->source->is_model)))
    return std::nullopt;
  if (value.type >= Type::kProperty && value.type <= Type::kStaticMethod && !is_built_in_type(wanted))
    return std::nullopt;
  if (stands_in(value) && !is_built_in_type(wanted)) return std::nullopt;
  const std::string_view name = wanted.native->name == "frozenset" ? "set" : wanted.native->name;
  return name == type_name(value) || name == "object" || (name == "int" && value.is_number());
}

template <typename Test>
Value any_class(const Value& classes, Test test) {
  if (!classes.is(Type::kTuple)) return boolean(test(classes));
  Truth found = classes.list->exact() ? Truth(false) : std::nullopt;
  for (const Value& wanted : classes.list->items) {
    const Truth matches = test(wanted);
    if (matches == true) return boolean(true);
    if (!matches) found.reset();
  }
  return boolean(found);
}

Value builtin_isinstance(Evaluator&, Arguments& arguments) {
  return any_class(arguments[1], [&](const Value& wanted) { return is_instance(arguments[0], wanted); });
}

Value builtin_issubclass(Evaluator&, Arguments& arguments) {
  if (!arguments[0].is(Type::kClass)) return kUnknown;
  return any_class(arguments[1],
                   [&](const Value& wanted) { return is_subclass(*arguments[0].object, wanted); });
}

Value builtin_type(Evaluator& evaluator, Arguments& arguments) {
  const Value value = arguments[0];
  if (arguments[2].is_set()) return evaluator.call_unseen(arguments);
  if (arguments[1].is_set() || value.is(Type::kClass) || value.is(Type::kSet) ||
      (value.is(Type::kTuple) && value.list->fields != nullptr))
    return kUnknown;
  if (value.is(Type::kInstance)) return value_of(value.object->type, Type::kClass);
  const auto natives = builtin_functions();
  const auto found = std::ranges::find(natives, type_name(value), &Native::name);
  return found != natives.end() ? Value{.type = Type::kNative, .native = &*found} : kUnknown;
}

// Unset when it is absent.
Value attribute_if_any(Evaluator& evaluator, const Arguments& arguments) {
  if (!arguments[1].is(Type::kStr)) return evaluator.any_member_of(arguments[0]);
  if (arguments[0].is_object()) {
    const Dict::Entry* entry = arguments[0].object->attributes->find(arguments[1]);
    if (entry != nullptr && entry->doubtful) return kUnknown;
  }
  try {
    const Value found = evaluator.find_attribute(arguments[0], arguments[1].text());
    if (!found.is_set() && arguments[0].is(Type::kModule) &&
        !evaluator.modules().is_complete(*arguments[0].object, arguments[1].text()))
      evaluator.assume();
    return found;
  } catch (const Raised& raised) {
    if (!raised.exception.object->type->derives_from("AttributeError")) throw;
    return {};
  }
}

Value builtin_getattr(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[2].is_set() && arguments[1].is(Type::kStr)) {
    return evaluator.attribute(arguments[0], arguments[1].text());
  }
  const Value found = attribute_if_any(evaluator, arguments);
  return found.is_set() ? found : arguments[2];
}

Value builtin_hasattr(Evaluator& evaluator, Arguments& arguments) {
  const Value found = attribute_if_any(evaluator, arguments);
  if (!found.is(Type::kUnknown)) return boolean(found.is_set());
  const bool listed =
      arguments[0].is_object() && arguments[0].object->attributes->holds(arguments[1]) == true;
  if (!listed) return kUnknown;
  const Dict& attributes = *arguments[0].object->attributes;
  if (attributes.stale || attributes.is_entry_stale(arguments[1].text())) evaluator.assume();
  return boolean(true);
}

// Without a third argument it is delattr.
Value builtin_setattr(Evaluator& evaluator, Arguments& arguments) {
  if (arguments[1].is(Type::kStr)) {
    // A module's names decide imports, so making them is worth the work.
    if (arguments[0].is(Type::kModule) && arguments[0].object->attributes->find(arguments[1]) == nullptr)
      evaluator.note_progress();
    evaluator.set_attribute(arguments[0], arguments[1].text(), arguments[2]);
  } else if (arguments[0].is_unknown()) {
    evaluator.set_item(evaluator.unknown_namespace(), arguments[1], arguments[2]);
  } else {
    if (!arguments[2].is_set() && arguments[0].is_object())
      Heap::make_entries_stale(*arguments[0].object->attributes);
    Heap::expose(arguments[0]);
    Heap::make_stale(arguments[0]);
  }
  return kNone;
}

Value builtin_len(Evaluator& evaluator, Arguments& arguments) {
  const Value value = arguments[0];
  if (value.is_text()) return value.counts_bytes() ? integer(value.size) : kUnknown;
  if (const Value method = evaluator.special_method(value, "__len__"); method.is_set()) {
    return evaluator.call(method, {});
  }
  const List& list = *evaluator.items(value);
  return list.exact() ? integer(static_cast<int64_t>(list.items.size())) : kUnknown;
}

Value builtin_int(Evaluator& evaluator, Arguments& arguments) {
  const Value value = arguments[0];
  if (value.is_number()) return integer(value.number);
  if (!value.is_text() || arguments.at(1, "base").is_set()) return evaluator.operate_unseen(value);
  const auto number = parse_number(trim(value.text()));
  if (number && *number <= INT64_MAX) return integer(static_cast<int64_t>(*number));
  return value.text().find_first_not_of("0123456789+-_ ") != std::string_view::npos || value.size == 0
             ? evaluator.raise_if_awaited("ValueError")
             : evaluator.guess();
}

Value builtin_str(Evaluator& evaluator, Arguments& arguments) {
  if (arguments[0].is(Type::kBytes) && arguments.at(1, "encoding").is_set())
    return arguments[0].as(Type::kStr);
  return arguments[0].is_set() ? evaluator.to_text(arguments[0]) : text_view("");
}

template <Type Kind>
Value builtin_sequence(Evaluator& evaluator, Arguments& arguments) {
  const Value made = evaluator.heap().sequence(Kind);
  if (arguments[0].is_set()) evaluator.heap().extend(made, *evaluator.items(arguments[0]));
  return made;
}

Value builtin_dict(Evaluator& evaluator, Arguments& arguments) {
  const Value made = value_of(evaluator.heap().dict());
  call_method(evaluator, made, "update", arguments);
  return made;
}

Value builtin_range(Evaluator& evaluator, Arguments& arguments) {
  constexpr int64_t kLongest = 300;
  const auto is_small = [](const Value& bound) {
    return bound.is_number() && bound.number == int32_t(bound.number);
  };
  if (arguments.positional.empty() || arguments.open ||
      !std::ranges::all_of(arguments.positional, is_small)) {
    return kUnknown;
  }
  const int64_t start = arguments[1].is_set() ? arguments[0].number : 0;
  const int64_t stop = arguments[arguments[1].is_set() ? 1 : 0].number;
  const int64_t stride = arguments[2].is_set() ? arguments[2].number : 1;
  if (stride == 0 || (stop - start) / stride > kLongest) return kUnknown;
  const Value made = evaluator.heap().sequence(Type::kTuple);
  for (int64_t at = start; stride > 0 ? at < stop : at > stop; at += stride) {
    evaluator.heap().append(made, integer(at));
  }
  return in_form(made, List::Form::kView);
}

// An iterator over rows, which ends as `shortest` does: an error there waits until more is asked for.
Value rows_until(Evaluator& evaluator, const List& shortest, const auto& fill_row) {
  Heap& heap = evaluator.heap();
  const Value made = heap.sequence(Type::kList);
  for (size_t index = 0; index < shortest.items.size(); ++index) {
    const Value row = heap.sequence(Type::kTuple);
    fill_row(row, index);
    heap.append(made, row);
  }
  made.list->error = shortest.error;
  return in_form(made, List::Form::kIterator);
}

Value builtin_zip(Evaluator& evaluator, Arguments& arguments) {
  std::vector<const List*> lists;
  for (const Value& argument : arguments.positional) {
    lists.push_back(evaluator.first_items(argument));
    if (!lists.back()->exact() || arguments.open) return kUnknown;
    evaluator.note_order_read(*lists.back());
  }
  if (lists.empty()) return arguments.open ? kUnknown : rows_until(evaluator, {}, [](auto...) {});
  const List& shortest = *std::ranges::min(lists, {}, [](const List* list) { return list->items.size(); });
  evaluator.charge(shortest.items.size() * lists.size());
  return rows_until(evaluator, shortest, [&](const Value& row, size_t index) {
    for (const List* list : lists) evaluator.heap().append(row, list->items[index]);
  });
}

Value builtin_enumerate(Evaluator& evaluator, Arguments& arguments) {
  const List& list = *evaluator.first_items(arguments.at(0, "iterable"));
  const Value start = arguments.at(1, "start").is_set() ? arguments.at(1, "start") : integer(0);
  const bool is_countable = start.is(Type::kInt) && start.number < INT64_MAX - std::ssize(list.items);
  if (!list.exact() || arguments.open || !is_countable) return kUnknown;
  evaluator.note_order_read(list);
  evaluator.charge(list.items.size() * 2);
  return rows_until(evaluator, list, [&](const Value& row, size_t index) {
    evaluator.heap().append(row, integer(start.number + static_cast<int64_t>(index)));
    evaluator.heap().append(row, list.items[index]);
  });
}

Value builtin_next(Evaluator& evaluator, Arguments& arguments) {
  if (!arguments[0].is(Type::kList) && !arguments[0].is(Type::kGenerator))
    return evaluator.operate_unseen(arguments[0]);
  List* list = evaluator.peek_items(arguments[0]);
  if (list->form == List::Form::kSpentIterator) evaluator.assume();
  if (list->exact() && list->items.empty()) Evaluator::raise_error_of(*list);
  if (list->exact() && list->items.empty())
    return arguments[1].is_set() ? arguments[1] : evaluator.raise_if_awaited("StopIteration");
  Arguments first{.positional = {integer(0)}};
  return call_method(evaluator, value_of(list, Type::kList), "pop", first);
}

Value builtin_vars(Evaluator& evaluator, Arguments& arguments) {
  if (arguments[0].is_set())
    return arguments[0].is_object() ? value_of(arguments[0].object->attributes)
                                    : evaluator.unknown_namespace();
  const Frame* frame = evaluator.user_frame();
  return frame != nullptr ? value_of(frame->locals) : kUnknown;
}

// Only of a module's own variables, of which packages make their __all__.
Value builtin_dir(Evaluator& evaluator, Arguments& arguments) {
  const Frame* frame = evaluator.user_frame();
  if (arguments[0].is_set() || frame == nullptr || !frame->is_module)
    return evaluator.call_unseen(arguments, false);
  List* names = evaluator.items(value_of(frame->globals));
  names->is_unordered = true;
  return value_of(names, Type::kList);
}

Value builtin_globals(Evaluator& evaluator, Arguments&) {
  const Frame* frame = evaluator.user_frame();
  return frame != nullptr ? value_of(frame->globals) : kUnknown;
}

template <Evaluator::TextKind Kind>
Value builtin_exec(Evaluator& evaluator, Arguments& arguments) {
  const bool own_scope = arguments[1].type == Type::kUnset || arguments[1].is(Type::kNone);
  Arguments none;
  const Value globals = own_scope ? builtin_globals(evaluator, none) : arguments[1];
  const Value locals = arguments[2].is(Type::kDict) ? arguments[2]
                       : own_scope                  ? builtin_vars(evaluator, none)
                                                    : globals;
  if (arguments[0].is_text() && globals.is(Type::kDict) && locals.is(Type::kDict)) {
    return evaluator.run_text(arguments[0].text(), *globals.dict, *locals.dict, Kind);
  }
  if (Kind == Evaluator::TextKind::kStatements) {
    Heap::expose(locals);
    if (locals.is(Type::kDict)) evaluator.set_item(locals, kUnknown, kUnknown);
  }
  // The text may call any function that it can name.
  return evaluator.call(evaluator.any_member_of(globals), {});
}

Value builtin_import(Evaluator& evaluator, Arguments& arguments) {
  Modules& modules = evaluator.modules();
  const Value given = arguments.at(0, "name");
  const Value globals = arguments.at(1, "globals");
  const Value members = arguments.at(3, "fromlist");
  const Value level = arguments.at(4, "level").is_set() ? arguments.at(4, "level") : integer(0);
  if (!given.is(Type::kStr) || !level.is_number() || level.number < 0) return modules.import_unknown();
  const auto name = globals.is(Type::kDict) ? modules.absolute_name(given.text(), level.number, *globals.dict)
                    : level.number == 0     ? std::optional<std::string>(given.text())
                                            : std::nullopt;
  if (!name) return modules.import_unknown();
  const Value module = modules.import(*name);
  if (!members.is_set() || evaluator.truth(members) == false) {
    return level.number == 0 ? modules.import(cut(*name, ".").first) : kUnknown;
  }
  for (const Value& member : snapshot(evaluator.items(members)->items)) {
    if (member.is(Type::kStr)) modules.import_submodule(module, member.text());
  }
  return module;
}

template <Type Kind>
Value function_as(Evaluator&, Arguments& arguments) {
  return arguments[0].is(Type::kFunction) ? arguments[0].as(Kind) : kUnknown;
}

Value builtin_callable(Evaluator&, Arguments& arguments) {
  const Value value = arguments[0];
  if (value.is_unknown() || value.is(Type::kInstance)) return kUnknown;
  return boolean(value.type >= Type::kFunction && !value.is(Type::kModule) && !value.is(Type::kGenerator) &&
                 !value.is(Type::kProperty));
}

Value builtin_object(Evaluator& evaluator, Arguments&) {
  Object* type = evaluator.heap().object("object");
  Object* made = evaluator.heap().object();
  made->type = type;
  return value_of(made, Type::kInstance);
}

constexpr Native kBuiltins[] = {
    {"__import__", builtin_import},
    {"_contextmanager", function_as<Type::kContextFunction>},
    {"bool",
     [](Evaluator& evaluator, Arguments& arguments) {
       return boolean(arguments[0].is_set() ? evaluator.truth(arguments[0]) : false);
     }},
    {"bytes",
     [](Evaluator&, Arguments& arguments) {
       return arguments[0].is_text() ? arguments[0].as(Type::kBytes) : kUnknown;
     }},
    {"callable", builtin_callable},
    {"classmethod", function_as<Type::kClassMethod>},
    {"delattr", builtin_setattr},
    {"dir", builtin_dir},
    {"dict", builtin_dict},
    {"enumerate", builtin_enumerate},
    {"eval", builtin_exec<Evaluator::TextKind::kExpression>},
    {"exec", builtin_exec<Evaluator::TextKind::kStatements>},
    {"frozenset", builtin_sequence<Type::kSet>},
    {"getattr", builtin_getattr},
    {"globals", builtin_globals},
    {"hasattr", builtin_hasattr},
    {"int", builtin_int},
    {"isinstance", builtin_isinstance},
    {"issubclass", builtin_issubclass},
    {"len", builtin_len},
    {"list", builtin_sequence<Type::kList>},
    {"locals", builtin_vars},
    {"next", builtin_next},
    {"object", builtin_object},
    {"property", function_as<Type::kProperty>},
    {"range", builtin_range},
    {"repr", [](Evaluator& evaluator, Arguments& arguments) { return evaluator.to_repr(arguments[0]); }},
    {"set", builtin_sequence<Type::kSet>},
    {"setattr", builtin_setattr},
    {"staticmethod", function_as<Type::kStaticMethod>},
    {"str", builtin_str},
    {"super", [](Evaluator& evaluator, Arguments&) { return evaluator.super_object(); }},
    {"tuple", builtin_sequence<Type::kTuple>},
    {"type", builtin_type},
    {"vars", builtin_vars},
    {"zip", builtin_zip},
};

}  // namespace

bool is_built_in_type(const Value& value) {
  constexpr std::array kTypes = {"bool",   "bytes", "dict", "frozenset", "int", "list",
                                 "object", "set",   "str",  "tuple",     "type"};
  return value.is(Type::kNative) && contains(kTypes, value.native->name);
}

Value iterator_over(Evaluator& evaluator, const Value& iterable) {
  if (iterable.is(Type::kGenerator) ||
      (iterable.is_sequence() && iterable.list->form >= List::Form::kIterator))
    return iterable;
  Arguments arguments{.positional = {iterable}};
  return in_form(builtin_sequence<Type::kList>(evaluator, arguments), List::Form::kIterator);
}

std::span<const Native> builtin_functions() { return kBuiltins; }

}  // namespace hostfit::python
