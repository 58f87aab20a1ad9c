// Matching exceptions against the classes that handlers name.
#pragma once

#include <algorithm>

#include "base/text.h"
#include "python/evaluation/value.h"

namespace hostfit::python {

inline bool is_of_class(const Value& exception, const Value& type, int depth = 0) {
  if (type.is(Type::kClass)) return contains(exception.object->type->ancestors, type.object);
  return type.is(Type::kTuple) && depth < 2 &&
         std::ranges::any_of(
             type.list->items,
             [&](const Value& member) { return is_of_class(exception, member, depth + 1); });
}

// Whether a handler's type is only of the errors that imports and loads raise.
inline bool only_for_loading(const Value& type) {
  const auto is_loading = [](const Value& member) {
    return member.is(Type::kClass) &&
           (member.object->derives_from("ImportError") || member.object->derives_from("OSError"));
  };
  return type.is(Type::kTuple) ? std::ranges::all_of(type.list->items, is_loading) : is_loading(type);
}

inline bool is_loading_error(const Value& exception) {
  return only_for_loading(value_of(exception.object->type, Type::kClass));
}

}  // namespace hostfit::python
