// The members of an enum, each made when it is first asked for. data/stdlib/enum.py has the base classes.
#include <fmt/format.h>

#include "python/evaluation/evaluator.h"

namespace hostfit::python {
namespace {

bool is_member_of(const Value& value, const Object& type) {
  return value.is(Type::kInstance) && value.object->type == &type;
}

bool is_automatic(const Value& value) {
  return value.is(Type::kInstance) && value.object->type->name == "auto";
}

bool is_definition(const Dict::Entry& entry) {
  return entry.key.is(Type::kStr) && !entry.key.text().starts_with('_') && entry.value.is_set() &&
         !entry.value.is_function();
}

Value value_in(const Dict::Entry& entry, const Object& type) {
  return is_member_of(entry.value, type) ? entry.value.object->attributes->get("_given") : entry.value;
}

// The first entry with the value of `wanted`, of which the later ones are aliases. Null when that is not
// known.
Dict::Entry* first_with_value_of(const Dict::Entry& wanted, const Object& type) {
  const Value value = value_in(wanted, type);
  for (Dict::Entry& entry : type.attributes->entries) {
    if (!is_definition(entry)) continue;
    const Value other = value_in(entry, type);
    if (is_automatic(other) != is_automatic(value) || entry.doubtful) return nullptr;
    const Truth same = equal(other, value);
    if (same != false) return same ? &entry : nullptr;
  }
  return nullptr;
}

}  // namespace

// Unset when the name is not that of a member.
Value Evaluator::enum_member(Object& type, std::string_view name) {
  const Dict::Entry* entry = type.attributes->find(text_view(name));
  if (entry == nullptr || !is_definition(*entry)) return {};
  if (is_member_of(entry->value, type)) return entry->value;
  const bool is_plain = entry->value.type <= Type::kTuple || is_automatic(entry->value);
  if (!is_plain || type.type != nullptr || type.inherited("__new__").is_set()) return kUnknown;
  charge(type.attributes->entries.size() / 8);
  Dict::Entry* first = first_with_value_of(*entry, type);
  if (first == nullptr) return kUnknown;
  if (is_member_of(first->value, type)) return first->value;
  Object* member = heap_.object();
  member->type = &type;
  Dict& attributes = *member->attributes;
  attributes.put("_given", first->value);
  attributes.put("name", first->key);
  // A base such as int converts it, and the class may compute it.
  const bool is_as_given = !is_automatic(first->value) && !first->value.is(Type::kTuple) &&
                           !first->value.is(Type::kBool) && !type.inherited("__init__").is_set();
  attributes.put("value", is_as_given ? first->value : kUnknown);
  for (const char* own : {"name", "value"}) {
    if (type.inherited(own).is_set()) attributes.put(own, kUnknown);
  }
  attributes.open = true;
  return first->value = value_of(member, Type::kInstance);
}

// Color.__members__
Value Evaluator::enum_members(Object& type) {
  Dict* members = heap_.dict();
  if (type.type != nullptr || type.attributes->open || type.attributes->get("_ignore_").is_set())
    return guess();
  for (const Dict::Entry& entry : snapshot(type.attributes->entries)) {
    if (!is_definition(entry)) continue;
    // Any other value may be a descriptor, which is no member.
    const bool is_sure =
        !entry.doubtful && !entry.value.is_unknown() && !entry.value.is(Type::kClass) &&
        (!entry.value.is(Type::kInstance) || is_automatic(entry.value) || is_member_of(entry.value, type));
    heap_.store(*members, entry.key, enum_member(type, entry.key.text()), !is_sure);
  }
  return value_of(members);
}

// Color["RED"]
Value Evaluator::enum_item(Object& type, const Value& name) {
  if (!name.is(Type::kStr) || name.text().starts_with('_')) return guess();
  const Value member = enum_member(type, name.text());
  if (member.is_set()) return member;
  const Dict& attributes = *type.attributes;
  if (type.foreign || type.type != nullptr || attributes.open || attributes.stale) return guess();
  return raise_for(Certainty::kCertain, "KeyError", fmt::format("'{}'", name.text()));
}

}  // namespace hostfit::python
