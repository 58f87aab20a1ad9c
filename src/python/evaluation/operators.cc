#include "base/error.h"
#include "base/search.h"
#include "python/evaluation/evaluator.h"
#include "python/models/natives.h"
#include "python/syntax/lexer.h"

namespace hostfit::python {
namespace {

constexpr int64_t kRepeats = 16;

Value arithmetic(uint64_t operation, int64_t left, int64_t right) {
  int64_t result = 0;
  switch (operation) {
    case "+"_s: return __builtin_add_overflow(left, right, &result) ? kUnknown : integer(result);
    case "-"_s: return __builtin_sub_overflow(left, right, &result) ? kUnknown : integer(result);
    case "*"_s: return __builtin_mul_overflow(left, right, &result) ? kUnknown : integer(result);
    case "|"_s: return integer(left | right);
    case "&"_s: return integer(left & right);
    case "^"_s: return integer(left ^ right);
    default: break;
  }
  if (left < 0 || right < 0) return kUnknown;
  switch (operation) {
    case "//"_s: return right == 0 ? kUnknown : integer(left / right);
    case "%"_s: return right == 0 ? kUnknown : integer(left % right);
    case ">>"_s: return right > 62 ? kUnknown : integer(left >> right);
    case "<<"_s: return right > 62 ? kUnknown : arithmetic("*"_s, left, int64_t{1} << right);
    case "**"_s: return left == 2 ? arithmetic("<<"_s, 1, right) : kUnknown;
    default: return kUnknown;
  }
}

// An index from the end becomes one from the start.
std::optional<size_t> position(int64_t index, size_t size) {
  const int64_t from_start = index < 0 ? index + static_cast<int64_t>(size) : index;
  return from_start >= 0 && static_cast<size_t>(from_start) < size ? std::optional<size_t>(from_start)
                                                                   : std::nullopt;
}

std::optional<size_t> slice_bound(const Value& bound, size_t size, size_t otherwise) {
  if (bound.is(Type::kNone)) return otherwise;
  if (!bound.is_number()) return std::nullopt;
  return position(bound.number, size).value_or(bound.number < 0 ? 0 : size);
}

bool needs_escapes(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c > '~' || c == '\\'; }) ||
         (has_text(text, "'") && has_text(text, "\""));
}

std::string_view comparison_method(uint64_t operation) {
  switch (operation) {
    case "<"_s: return "__lt__";
    case "<="_s: return "__le__";
    case ">"_s: return "__gt__";
    case ">="_s: return "__ge__";
    default: return "__eq__";
  }
}

}  // namespace

// `int | None` before Python 3.10.
void Evaluator::check_union(const Value& left, const Value& right) {
  const auto type_of = [](const Value& value) -> std::string_view {
    const bool is_plain_class =
        value.is(Type::kClass) && !value.object->foreign && value.object->type == nullptr;
    return value.is(Type::kNone) ? "NoneType" : is_plain_class || is_built_in_type(value) ? "type" : "";
  };
  if (machine_.platform().minor >= 10 || type_of(left).empty() || type_of(right).empty() ||
      (left.is(Type::kNone) && right.is(Type::kNone)))
    return;
  raise_for(Certainty::kCertain, "TypeError",
            fmt::format("unsupported operand type(s) for |: '{}' and '{}'", type_of(left), type_of(right)));
}

Value Evaluator::binary(uint64_t operation, const Value& left, const Value& right) {
  if (left.has_patch_release || right.has_patch_release) assume();
  if (left.is_number() && right.is_number()) {
    const Value result = arithmetic(operation, left.number, right.number);
    const bool is_logic = left.is(Type::kBool) && right.is(Type::kBool) &&
                          (operation == "|"_s || operation == "&"_s || operation == "^"_s);
    return result.is_unknown() && right.number <= 0 ? guess() : is_logic ? result.as(Type::kBool) : result;
  }
  if (left.is(Type::kStr) && operation == "%"_s) return percent_format(*this, left.text(), right);
  if (left.is_text() && left.type == right.type && operation == "+"_s) {
    return heap_.text(std::string(left.text()).append(right.text()), left.type);
  }
  if (left.is_sequence() && (right.is_sequence() || right.is_unknown()) &&
      operation == (left.is(Type::kSet) ? "|"_s : "+"_s)) {
    const Value sum = heap_.sequence(left.type);
    heap_.extend(sum, *items(left));
    heap_.extend(sum, *items(right));
    return sum;
  }
  if (operation == "*"_s && left.is_number() && right.is_sequence()) return binary(operation, right, left);
  if (operation == "*"_s && left.is_sequence() && right.is_number() && right.number <= kRepeats) {
    const Value product = heap_.sequence(left.type);
    for (int64_t round = 0; round < right.number; ++round) heap_.extend(product, *items(left));
    return product;
  }
  if (operation == "|"_s) check_union(left, right);
  if (operation != "/"_s && operation != "+"_s) return operate_unseen(left, right);
  if (const Value method = special_method(left, operation == "/"_s ? "__truediv__" : "__add__");
      method.is_set()) {
    return call(method, {right});
  }
  const Value method = special_method(right, operation == "/"_s ? "__rtruediv__" : "__radd__");
  return method.is_set() && !left.is_unknown() ? call(method, {left}) : operate_unseen(left, right);
}

// Most comparisons of Python's version are decided before they come to the patch release.
void Evaluator::note_patch_release(uint64_t operation, const Value& left, const Value& right) {
  if (left.has_patch_release || right.has_patch_release) {
    const bool is_other_minor =
        left.is_number() && right.is_number() && left.number >> 16 != right.number >> 16;
    const bool is_from_first = identical(right, integer(0)) && (operation == ">="_s || operation == "<"_s);
    if (!is_other_minor && !is_from_first) assume();
  }
  if (!left.is(Type::kTuple) || !right.is(Type::kTuple)) return;
  for (size_t index = 0; index < std::min(left.list->items.size(), right.list->items.size()); ++index) {
    const Value& one = left.list->items[index];
    const Value& other = right.list->items[index];
    if (one.is_number() && other.is_number()) note_patch_release(operation, one, other);
    if (!identical(one, other)) return;
  }
}

Truth Evaluator::holds(const Value& container, const Value& item) {
  if (container.is(Type::kDict)) {
    note_key_read(*container.dict, item);
    return container.dict->holds(item);
  }
  if (container.is_text()) {
    charge(container.size / 64);
    return item.type == container.type ? Truth(item.size == 0 || has_bytes(container.text(), item.text()))
                                       : std::nullopt;
  }
  if (const Value method = special_method(container, "__contains__"); method.is_set()) {
    return truth(call(method, {item}));
  }
  if (container.is_unknown()) return std::nullopt;
  const List& list = *first_items(container);
  const Truth is_held = list.holds(item);
  if (is_held == false) raise_error_of(list);
  return is_held;
}

Value Evaluator::compare(uint64_t operation, const Value& left, const Value& right) {
  if (operation == "in"_s) return boolean(holds(right, left));
  if (left.withheld == Withheld::kText && (right.is(Type::kNone) || identical(right, text_view(""))) &&
      (operation == "is"_s || operation == "=="_s || operation == "!="_s))
    return boolean(operation == "!="_s);
  if (left.is_unknown() || right.is_unknown()) return kUnknown;
  if (operation == "is"_s) {
    const auto may_be_any = [](const Value& value) {
      return value.dict->role == Dict::Role::kOfUnknownObject;
    };
    const bool are_dicts = left.is(Type::kDict) && right.is(Type::kDict);
    return are_dicts && (may_be_any(left) || may_be_any(right)) ? kUnknown : boolean(identical(left, right));
  }
  note_patch_release(operation, left, right);
  if (const Value method = operation == "!="_s ? special_method(left, "__ne__") : Value(); method.is_set())
    return call(method, {right});
  if (operation == "!="_s) {
    const Truth same = truth(compare("=="_s, left, right));
    return same ? boolean(!*same) : kUnknown;
  }
  if (const Value method = special_method(left, comparison_method(operation)); method.is_set()) {
    return call(method, {right});
  }
  charge(left.is_sequence() ? left.list->items.size() / 4 : left.is_text() ? left.size / 256 : 0);
  if (operation == "=="_s) return boolean(equal(left, right));
  const auto sign = order(left, right);
  if (!sign) return operate_unseen(left, right);
  switch (operation) {
    case "<"_s: return boolean(*sign < 0);
    case "<="_s: return boolean(*sign <= 0);
    case ">"_s: return boolean(*sign > 0);
    default: return boolean(*sign >= 0);
  }
}

Value Evaluator::subscript(const Value& object, const Value& index) {
  if (object.is(Type::kDict)) {
    if (index.is_text()) charge(index.size / 64);
    note_key_read(*object.dict, index);
    if (object.dict->role == Dict::Role::kOfUnknownObject && index.is_text())
      writes_.note_table(index.text());
    if (object.dict->holds(index) == false) {
      if (object.dict == &modules_.environment() && index.is(Type::kStr)) note_absent_variable(index.text());
      return raise_if_awaited("KeyError", index.is(Type::kStr) ? fmt::format("'{}'", index.text()) : "");
    }
    const Dict::Entry* entry = Dict::can_be_key(index) ? object.dict->find(index) : nullptr;
    if (entry == nullptr) return index.is_unknown() ? any_member_of(object) : guess();
    if (entry->doubtful) guess();
    return entry->value;
  }
  if (object.is_sequence() && index.is_number()) {
    const List& list = *object.list;
    const auto at = position(index.number, list.items.size());
    note_order_read(list);
    if (list.exact())
      return at ? list.items[*at]
                : raise_if_awaited("IndexError", object.is(Type::kTuple) ? "tuple index out of range"
                                                                         : "list index out of range");
    return at && index.number >= 0 && *at < list.sure ? list.items[*at] : any_member_of(object);
  }
  if (object.is(Type::kStr) && index.is_number() && object.counts_bytes()) {
    const auto at = position(index.number, object.size);
    return at ? text_view(object.text().substr(*at, 1)) : raise_if_awaited("IndexError");
  }
  if (object.is_sequence() && index.is_unknown()) return any_member_of(object);
  if (is_built_in_type(object) && machine_.platform().minor < 9)
    return raise_for(Certainty::kCertain, "TypeError", "'type' object is not subscriptable");
  if (object.is(Type::kClass) && object.object->is_enum) return enum_item(*object.object, index);
  if (object.is(Type::kClass))
    call_if_it_may_load(object.object->inherited("__class_getitem__").as_plain_function(),
                        {.positional = {object, index}});
  // Generic[T] serves as the class itself.
  if (object.is(Type::kClass) && !object.object->foreign && object.object->type == nullptr) return object;
  const Value method = special_method(object, "__getitem__");
  return method.is_set() ? call(method, {index}) : operate_unseen(object);
}

Value Evaluator::slice(const Value& object, const Node& bounds) {
  const auto part = [&](size_t index) {
    return bounds.parts[index] != nullptr ? evaluate(bounds[index]) : kNone;
  };
  const Value first = part(0);
  const Value last = part(1);
  const Value stride = part(2);
  if (!object.is_text() && !object.is_sequence()) return operate_unseen(object);
  const bool whole = first.is(Type::kNone) && last.is(Type::kNone);
  if (object.is_sequence() && whole && stride.is(Type::kNone)) {
    return binary("+"_s, object, heap_.sequence(object.type));
  }
  if (object.is_sequence() ? !object.list->exact() : !object.counts_bytes()) return kUnknown;
  if (object.is_sequence()) note_order_read(*object.list);
  if (object.is_sequence() && whole && identical(stride, integer(-1))) {
    const Value reversed = heap_.sequence(object.type, object.list->items);
    std::ranges::reverse(reversed.list->items);
    return reversed;
  }
  const size_t size = object.is_text() ? object.size : object.list->items.size();
  const auto start = slice_bound(first, size, 0);
  const auto stop = slice_bound(last, size, size);
  if (!start || !stop || !stride.is(Type::kNone)) return kUnknown;
  const size_t count = *stop > *start ? *stop - *start : 0;
  if (object.is_text()) return text_view(object.text().substr(*start, count), object.type);
  return heap_.sequence(object.type, std::span(object.list->items).subspan(*start, count));
}

Value Evaluator::to_text(const Value& value) {
  if (value.is(Type::kStr)) return value;
  const Value method = special_method(value, "__str__");
  if (!method.is_set()) return to_repr(value);
  const Value text = call(method, {});
  return text.is(Type::kStr) ? text : kUnknown;
}

Value Evaluator::to_repr(const Value& value) {
  switch (value.type) {
    case Type::kNone: return text_view("None");
    case Type::kBool: return text_view(value.number != 0 ? "True" : "False");
    case Type::kInt:
      if (value.has_patch_release) assume();
      return heap_.text(std::to_string(value.number));
    case Type::kStr:
      if (needs_escapes(value.text())) return kUnknown;
      return heap_.text(fmt::format("{1}{0}{1}", value.text(), has_text(value.text(), "'") ? '"' : '\''));
    case Type::kList: break;
    default: return operate_unseen(value);
  }
  if (!value.list->exact() || value.list->items.size() > 100 || stands_in(value)) return kUnknown;
  note_order_read(*value.list);
  note_content_read(value);
  Strings parts;
  for (const Value& item : value.list->items) {
    const Value part = item.is(Type::kList) ? kUnknown : to_repr(item);
    if (!part.is_text()) return kUnknown;
    parts.emplace_back(part.text());
  }
  return heap_.text("[" + join(parts, ", ") + "]");
}

}  // namespace hostfit::python
