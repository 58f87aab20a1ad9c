// Methods of list, set and dict.
#include "python/models/natives.h"
#include "python/syntax/lexer.h"

namespace hostfit::python {
namespace {

void remove_at(Heap& heap, List& list, size_t index) {
  heap.will_change(list, index);
  list.items.erase(list.items.begin() + static_cast<ptrdiff_t>(index));
  if (!list.exact() && list.sure > index) --list.sure;
}

Value pop_item(Evaluator& evaluator, const Value& self, const Value& given) {
  List& list = *self.list;
  const Value index = given.is_set() ? given : integer(-1);
  const Value item = evaluator.subscript(self, index);
  const auto size = static_cast<int64_t>(list.items.size());
  // The last item may be any of them.
  if (!list.exact() && index.is_number() && index.number < 0 && list.sure > 0)
    evaluator.heap().forget_from(list, list.sure - 1);
  if (index.is_number() && index.number >= -size && index.number < size) {
    remove_at(evaluator.heap(), list, index.number < 0 ? index.number + size : index.number);
  } else if (!list.exact() || !index.is_number()) {
    evaluator.heap().forget_from(list, 0);
  }
  return item;
}

Value insert_item(Heap& heap, const Value& self, const Value& index, const Value& item) {
  List& list = *self.list;
  const auto size = static_cast<int64_t>(list.items.size());
  if (list.items.size() >= Heap::kListItems) return kNone;
  const int64_t wanted = !index.is_number() ? 0 : index.number < 0 ? index.number + size : index.number;
  const size_t at = std::clamp<int64_t>(wanted, 0, size);
  list.is_unordered |= !index.is_number() || (!list.exact() && (index.number < 0 || at > list.sure));
  if (!list.exact() && list.sure >= at) ++list.sure;
  heap.will_change(list, at);
  list.items.insert(list.items.begin() + static_cast<ptrdiff_t>(at), item.is_set() ? item : kUnknown);
  return kNone;
}

Value remove_item(Evaluator& evaluator, List& list, const Value& item, size_t at, bool must_be_there) {
  const Truth is_there = list.holds(item);
  if (is_there != true && must_be_there) {
    if (is_there == false) return evaluator.raise_if_awaited(list.is_unordered ? "KeyError" : "ValueError");
    evaluator.guess();
  }
  // An earlier item that is not known may be the one.
  const auto may_be_it = [&](const Value& each) { return equal(each, item, 1) != false; };
  const auto first = static_cast<size_t>(std::ranges::find_if(list.items, may_be_it) - list.items.begin());
  if (first < at) evaluator.heap().forget_from(list, first);
  if (at < list.items.size()) remove_at(evaluator.heap(), list, at);
  return kNone;
}

Value sort_items(Evaluator& evaluator, List& list, const Arguments& arguments) {
  evaluator.charge(list.items.size() / 4);
  const auto is_plain = [&](const Value& item) {
    return item.type == list.items[0].type && (item.is_text() || item.is_number());
  };
  evaluator.heap().will_change(list, 0);
  if (!list.exact() && list.sure < list.items.size()) list.doubt_from(0);
  const Value key = arguments.at(SIZE_MAX, "key");
  const bool has_key = key.is_set() && !key.is(Type::kNone);
  if (has_key) evaluator.call_unseen({.positional = {key}});
  if (!list.items.empty() && !is_plain(list.items[0])) evaluator.operate_unseen(list.items[0]);
  const Value reverse = arguments.at(SIZE_MAX, "reverse");
  const Truth is_reversed = reverse.is_set() ? evaluator.truth(reverse) : false;
  list.is_unordered = true;
  if (has_key || !std::ranges::all_of(list.items, is_plain)) return kNone;
  std::ranges::sort(list.items, [](const Value& left, const Value& right) { return order(left, right) < 0; });
  if (is_reversed == true) std::ranges::reverse(list.items);
  list.is_unordered = !is_reversed || !list.exact();
  return kNone;
}

Truth holds_all(Evaluator& evaluator, const List& list, const List& others) {
  evaluator.charge(others.items.size() * list.items.size() / 16);
  Truth all = others.exact() ? Truth(true) : std::nullopt;
  for (size_t index = 0; index < others.items.size(); ++index) {
    const Truth holds = list.holds(others.items[index]);
    if (holds == false && index < others.sure) return false;
    if (holds != true) all.reset();
  }
  return all;
}

Value sequence_method(Evaluator& evaluator, const Value& self, std::string_view name, Arguments& arguments) {
  Heap& heap = evaluator.heap();
  List& list = *self.list;
  const auto place = [&] {
    evaluator.charge(list.items.size() / 16);
    const auto is_wanted = [&](const Value& item) { return equal(item, arguments[0], 1) == true; };
    return static_cast<size_t>(std::ranges::find_if(list.items, is_wanted) - list.items.begin());
  };
  switch (pack_word(name)) {
    case "append"_s:
    case "add"_s: heap.append(self, arguments[0]); return kNone;
    case "extend"_s:
    case "update"_s:
      for (const Value& more : arguments.positional) heap.extend(self, *evaluator.items(more));
      return kNone;
    case "insert"_s: return insert_item(heap, self, arguments[0], arguments[1]);
    case "pop"_s: return pop_item(evaluator, self, arguments[0]);
    case "copy"_s:
      return evaluator.binary(self.is(Type::kSet) ? "|"_s : "+"_s, self, heap.sequence(self.type));
    case "union"_s: return arguments[1].is_set() ? kUnknown : evaluator.binary("|"_s, self, arguments[0]);

    case "index"_s:
      evaluator.note_order_read(list);
      return place() < std::min(list.sure, list.items.size()) ? integer(static_cast<int64_t>(place()))
                                                              : evaluator.guess();
    case "remove"_s:
    case "discard"_s: return remove_item(evaluator, list, arguments[0], place(), name == "remove");
    case "reverse"_s:
      evaluator.charge(list.items.size() / 16);
      heap.will_change(list, 0);
      std::ranges::reverse(list.items);
      if (!list.exact()) list.doubt_from(0);
      return kNone;
    case "sort"_s: return sort_items(evaluator, list, arguments);
    case "clear"_s:
      heap.will_change(list, 0);
      list.items.clear();
      if (!list.exact()) list.doubt_from(0);
      return kNone;
    default:
      if (name == "issuperset") return boolean(holds_all(evaluator, list, *evaluator.items(arguments[0])));
      if (name.ends_with("_update") || name.starts_with("__")) heap.forget_from(list, 0);
      return evaluator.guess();
  }
}

void update_dict(Evaluator& evaluator, const Value& self, const Value& more) {
  if (more.is(Type::kDict)) {
    evaluator.charge(more.dict->entries.size() / 8);
    for (const Dict::Entry& entry : snapshot(more.dict->entries)) {
      if (!entry.value.is_set()) continue;
      if (self.dict->role == Dict::Role::kOfUnknownObject) evaluator.set_item(self, entry.key, entry.value);
      const Dict::Entry* old = entry.doubtful ? self.dict->find(entry.key) : nullptr;
      evaluator.heap().store(*self.dict, entry.key,
                             old != nullptr ? Heap::either(old->value, entry.value) : entry.value,
                             old != nullptr ? old->doubtful : entry.doubtful);
    }
    self.dict->is_unordered |= more.dict->is_unordered;
    self.dict->stale |= more.dict->stale || more.dict->has_stale_entry;
    if (more.dict->open) evaluator.set_item(self, kUnknown, kUnknown);
    return;
  }
  const List& pairs = *evaluator.items(more);
  for (size_t index = 0; index < std::min(pairs.sure, pairs.items.size()); ++index) {
    const Value pair = pairs.items[index];
    evaluator.set_item(self, evaluator.subscript(pair, integer(0)), evaluator.subscript(pair, integer(1)));
  }
  self.dict->is_unordered |= !pairs.has_known_order();
  if (!pairs.exact()) evaluator.set_item(self, kUnknown, kUnknown);
}

Value dict_view(Evaluator& evaluator, const Value& self, bool with_keys) {
  List* list = evaluator.items(self);
  for (Value& item : list->items) {
    const std::array pair = {item, self.dict->find(item)->value};
    item = with_keys ? evaluator.heap().sequence(Type::kTuple, pair) : pair[1];
  }
  return in_form(value_of(list, Type::kList), List::Form::kView);
}

Value dict_method(Evaluator& evaluator, const Value& self, std::string_view name, Arguments& arguments) {
  if (name == "get" || name == "pop" || name == "setdefault") {
    const Value key = arguments[0];
    const Value fallback = arguments.at(1, "default").is_set() ? arguments.at(1, "default") : kNone;
    const Truth held = evaluator.holds(self, key);
    if (!held && key.is_unknown()) evaluator.any_member_of(self);
    const Value result = held == true ? self.dict->find(key)->value : held == false ? fallback : kUnknown;
    if (name == "pop" && held == false && !arguments[1].is_set())
      return evaluator.raise_if_awaited("KeyError");
    if (name == "pop" && held != false) evaluator.set_item(self, key, {});
    if (name == "setdefault" && held != true) evaluator.set_item(self, key, result);
    return result;
  }
  switch (pack_word(name)) {
    case "keys"_s: return in_form(value_of(evaluator.items(self), Type::kList), List::Form::kView);
    case "values"_s: return dict_view(evaluator, self, false);
    case "items"_s: return dict_view(evaluator, self, true);
    case "copy"_s: {
      const Value copy = value_of(evaluator.heap().dict());
      update_dict(evaluator, copy, self);
      return copy;
    }
    case "update"_s:
      if (arguments[0].is_set()) update_dict(evaluator, self, arguments[0]);
      for (const auto& [key, value] : arguments.keywords) evaluator.set_item(self, text_view(key), value);
      if (arguments.open) evaluator.set_item(self, kUnknown, kUnknown);
      return kNone;
    case "clear"_s:
      for (const Value& key : evaluator.items(self)->items) evaluator.set_item(self, key, {});
      return kNone;
    default:
      Heap::expose(self);
      Heap::make_stale(self);
      return evaluator.guess();
  }
}

}  // namespace

bool has_method(Type type, std::string_view name) {
  if (type == Type::kStr || type == Type::kBytes) return text_method(name) != nullptr;
  if (type == Type::kTuple) return name == "index";
  if (name.starts_with("__") && name != "__setitem__") return false;
  return type == Type::kList || type == Type::kSet || type == Type::kDict;
}

Value call_method(Evaluator& evaluator, const Value& self, std::string_view name, Arguments& arguments) {
  if (self.is_sequence()) return sequence_method(evaluator, self, name, arguments);
  if (self.is(Type::kDict)) return dict_method(evaluator, self, name, arguments);
  // A search may compare its whole argument at each place.
  const size_t wanted = arguments[0].is_text() ? arguments[0].size : 0;
  evaluator.charge(self.size / 64 * (1 + wanted / 64));
  arguments.positional.insert(arguments.positional.begin(), self);
  return text_method(name)->call(evaluator, arguments);
}

}  // namespace hostfit::python
