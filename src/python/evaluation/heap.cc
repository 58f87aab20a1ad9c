#include "python/evaluation/heap.h"

#include <algorithm>
#include <utility>

namespace hostfit::python {
namespace {

// Sets are searched from end to end.
constexpr size_t kSetItems = 48;

auto slot_of(const Heap::Change& change) { return std::pair(change.dict, change.place); }

// A variable may hold either, so a write through it could go to both.
void confuse(const Value& left, const Value& right) {
  if (!left.is_set() || identical(left, right)) return;
  if (left.is_changeable()) Heap::make_stale(left);
  if (right.is_changeable()) Heap::make_stale(right);
}

Heap::Change as_it_is(const Heap::Change& change) {
  const Dict::Entry& entry = change.dict->entries[change.place];
  return {change.dict, change.place, entry.doubtful, entry.value};
}

}  // namespace

Value Heap::text(std::string_view characters, Type type) {
  return characters.size() > kTextBytes ? kUnknown : text_view(arena_.copy(characters), type);
}

Value Heap::sequence(Type type, std::span<const Value> items) {
  List* list = arena_.make<List>(std::pmr::vector<Value>(&arena_), clock_);
  const Value made = value_of(list, type);
  list->is_unordered = type == Type::kSet;
  list->items.reserve(std::min(items.size(), kListItems));
  for (const Value& item : items) append(made, item);
  return made;
}

Dict* Heap::dict() {
  return arena_.make<Dict>(std::pmr::vector<Dict::Entry>(&arena_), std::pmr::vector<uint32_t>(&arena_),
                           clock_);
}

Object* Heap::object(std::string_view name) {
  Object* made = arena_.make<Object>(dict());
  made->name = name;
  return made;
}

Value Heap::method(const Value& callee, const Value& self) {
  return {.type = Type::kMethod, .method = arena_.make<Method>(callee, self)};
}

Value Heap::either(const Value& left, const Value& right) {
  if (!left.is_set()) return right;
  if (!right.is_set()) return left;
  const bool is_same = identical(left, right);
  if (!is_same) confuse(left, right);
  Value merged = is_same ? left : kUnknown;
  if (!left.is_compiled() && !right.is_compiled()) return merged;
  merged.size = left.is_compiled() ? left.size : right.size;
  if (!is_same || left.size != right.size) merged.size |= Value::kOrAnother;
  if (left.is_compiled() && right.is_compiled() && left.size != right.size)
    merged.size |= Value::kOrAnotherCompiled;
  return merged;
}

Value Heap::choice(const Value& left, const Value& right) {
  constexpr size_t kMostChoices = 8;
  const Value merged = either(left, right);
  const auto is_named = [](const Value& value) {
    return value.is(Type::kFunction) || value.is(Type::kClass) || value.is(Type::kStr);
  };
  const auto is_choice = [&](const Value& value) { return is_named(value) || value.choices() != nullptr; };
  if (!merged.is(Type::kUnknown) || merged.choices() != nullptr || !(is_choice(left) || is_choice(right)))
    return merged;
  const Value choices = sequence(Type::kTuple);
  for (const Value& value : {left, right}) {
    // Its texts are then not all that it may be.
    if (value.is_set() && !value.is(Type::kNone) &&
        (!is_choice(value) || (value.choices() != nullptr && value.list->items.size() >= kMostChoices)))
      choices.list->doubt_from(0);
    if (is_named(value)) append(choices, value);
    if (value.choices() != nullptr && value.list->items.size() < kMostChoices) extend(choices, *value.list);
  }
  return {.type = Type::kUnknown, .size = merged.size, .list = choices.list};
}

Value Heap::one_of(const Value& source) { return sequence(Type::kTuple, {&source, 1}).as(Type::kUnknown); }

void Heap::store(Dict& dict, const Value& key, const Value& value, bool doubtful) {
  if (!Dict::can_be_key(key) || dict.entries.size() >= kListItems) {
    dict.make_open();
    dict.stale = true;
    if (!value.is_set()) make_entries_stale(dict);
  } else {
    store_at(dict, dict.place(key), value, doubtful);
  }
}

void Heap::store_at(Dict& dict, uint32_t place, const Value& value, bool doubtful) {
  Dict::Entry& entry = dict.entries[place];
  if (dict.born < branch_start_) trail_.push_back({&dict, place, entry.doubtful, entry.value});
  if (dict.born < watch_start_) watched_.push_back({.dict = &dict, .place = place, .old = entry.value});
  // A key that was deleted comes back at the end.
  dict.is_unordered |= !value.is_set() && place + 1 < dict.entries.size() && entry.value.is_set();
  if (hangs_on_stale_ && dict.role == Dict::Role::kOfModule) confuse(entry.value, value);
  entry.value = value;
  entry.doubtful = doubtful;
  if (entry.is_written_through && value.is_changeable()) make_stale(value);
  if (hangs_on_stale_) entry.stale = dict.has_stale_entry = true;
}

void Heap::will_change(List& list, size_t index) {
  if (list.born < watch_start_) watched_.push_back({.list = &list, .was_exact = list.exact()});
  if (is_older_than_branch(list)) list.doubt_from(index);
  list.stale |= hangs_on_stale_;
}

void Heap::forget_from(List& list, size_t index) {
  will_change(list, index);
  list.doubt_from(index);
}

void Heap::append(const Value& sequence, const Value& item) {
  List& list = *sequence.list;
  const bool is_set = sequence.is(Type::kSet);
  if (list.items.size() >= (is_set ? kSetItems : kListItems) || (is_set && item.is_unknown())) {
    return forget_from(list, list.items.size());
  }
  if (is_set && list.holds(item) == true) return;
  will_change(list, list.items.size());
  list.items.push_back(item.is_set() ? item : kUnknown);
}

void Heap::extend(const Value& sequence, const List& more) {
  List& list = *sequence.list;
  const size_t count = more.items.size();
  const size_t sure = more.sure;
  list.is_unordered |= !more.has_known_order();
  list.stale |= more.stale && sequence.is_changeable();
  const auto add = [&](size_t first, size_t end) {
    if (first == end) return;
    if (&more == &list || sequence.is(Type::kSet) || list.items.size() + count > kListItems) {
      for (size_t index = first; index < end; ++index) append(sequence, Value(more.items[index]));
      return;
    }
    will_change(list, list.items.size());
    const auto added = std::span(more.items).subspan(first, end - first);
    list.items.insert(list.items.end(), added.begin(), added.end());
  };
  add(0, std::min(sure, count));
  if (sure != List::kAll) forget_from(list, list.items.size());
  add(std::min(sure, count), count);
}

void Heap::expose(const Value& value) {
  if (value.is(Type::kList) || value.is(Type::kSet)) value.list->doubt_from(value.list->items.size());
  if (value.is(Type::kDict)) value.dict->make_open();
  if (value.is_function()) value.function->is_open = true;
  if (value.is_object()) value.object->attributes->make_open();
}

void Heap::make_stale(const Value& value, int depth) {
  constexpr int kDeepest = 3;
  constexpr size_t kMostTupleItems = 16;
  // What is only held by the value is written through its own name.
  if (depth > kDeepest || (depth > 0 && (value.is(Type::kModule) || value.is(Type::kClass)))) return;
  if (value.is(Type::kMethod)) return make_stale(value.method->self, depth);
  if (value.is_sequence()) {
    List& list = *value.list;
    if (value.is(Type::kTuple) ? list.items.size() > kMostTupleItems : std::exchange(list.stale, true))
      return;
    for (const Value& item : list.items) make_stale(item, depth + 1);
    return;
  }
  Dict* dict = value.is(Type::kDict) ? value.dict : value.is_object() ? value.object->attributes : nullptr;
  if (dict == nullptr || std::exchange(dict->stale, true) || value.is(Type::kModule)) return;
  for (const Dict::Entry& entry : dict->entries) make_stale(entry.value, depth + 1);
}

void Heap::make_stale(Dict& dict, std::string_view name) {
  dict.entries[dict.place(text_view(name))].stale = dict.has_stale_entry = true;
}

void Heap::make_items_stale(const List& list, size_t first) {
  for (size_t index = first; index < list.items.size(); ++index) {
    if (list.items[index].is_changeable()) make_stale(list.items[index]);
  }
}

void Heap::make_entries_stale(Dict& dict) {
  for (Dict::Entry& entry : dict.entries) entry.stale = dict.has_stale_entry = true;
}

void Heap::make_content_stale(Dict& dict, std::string_view name) {
  dict.entries[dict.place(text_view(name))].is_written_through = true;
}

void Heap::make_stale(const Changes& changes) {
  for (const Change& change : changes) {
    change.dict->entries[change.place].stale = change.dict->has_stale_entry = true;
    if (change.value.is_changeable()) make_stale(change.value);
  }
}

Heap::Branch Heap::begin_branch() { return {std::exchange(branch_start_, ++clock_), trail_.size()}; }

Heap::Branch Heap::leave_branches() { return {std::exchange(branch_start_, 0), trail_.size()}; }

Heap::Changes Heap::end_branch(const Branch& branch) {
  Changes changes;
  changes.reserve(trail_.size() - branch.trail_size);
  for (size_t at = branch.trail_size; at < trail_.size(); ++at) changes.push_back(as_it_is(trail_[at]));
  for (; trail_.size() > branch.trail_size; trail_.pop_back()) {
    const Change& old = trail_.back();
    Dict::Entry& entry = old.dict->entries[old.place];
    entry.value = old.value;
    entry.doubtful = old.doubtful;
  }
  branch_start_ = branch.outer_start;
  std::ranges::sort(changes, {}, slot_of);
  changes.erase(std::ranges::unique(changes, {}, slot_of).begin(), changes.end());
  return changes;
}

void Heap::apply(const Changes& changes) {
  for (const Change& change : changes) store_at(*change.dict, change.place, change.value, change.doubtful);
}

void Heap::merge(const Changes& first, const Changes& second, const Dict* first_left,
                 const Dict* second_left) {
  last_merge_ = watched_.size();
  for (auto one = first.begin(), other = second.begin(); one != first.end() || other != second.end();) {
    const bool from_first = other == second.end() || (one != first.end() && slot_of(*one) <= slot_of(*other));
    const bool from_second =
        one == first.end() || (other != second.end() && slot_of(*other) <= slot_of(*one));
    Change left = from_first ? *one : as_it_is(*other);
    Change right = from_second ? *other : as_it_is(*one);
    if (from_first) ++one;
    if (from_second) ++other;
    if (left.dict == first_left && left.dict != second_left) left = right;
    if (left.dict == second_left && left.dict != first_left) right = left;
    store_at(*left.dict, left.place, choice(left.value, right.value),
             left.doubtful || right.doubtful || left.value.is_set() != right.value.is_set());
  }
}

Heap::Watch::Watch(Heap& heap)
    : heap_(heap),
      outer_start_(std::exchange(heap.watch_start_, ++heap.clock_)),
      start_(heap.clock_),
      first_(heap.watched_.size()) {}

Heap::Watch::~Watch() {
  heap_.watch_start_ = outer_start_;
  if (outer_start_ == 0) heap_.watched_.clear();
}

void Heap::Watch::doubt(size_t first) const {
  for (size_t at = std::max(first, first_), end = heap_.watched_.size(); at < end; ++at) {
    const Write write = heap_.watched_[at];
    if (write.born() >= start_) continue;
    if (write.list != nullptr) {
      write.list->stale = true;
      continue;
    }
    Dict::Entry& entry = write.dict->entries[write.place];
    if (write.old.is_set()) {
      entry.stale = write.dict->has_stale_entry = true;
      confuse(write.old, entry.value);
    } else if (entry.value.is_set() && !entry.doubtful) {
      heap_.store_at(*write.dict, write.place, Value(entry.value), true);
    }
  }
}

void Heap::Watch::shuffle() const {
  for (const Write& write : std::span(heap_.watched_).subspan(first_)) {
    if (write.born() >= start_) continue;
    if (write.list != nullptr) {
      write.list->is_unordered = true;
    } else if (write.old.is_set()) {
      write.dict->entries[write.place].stale = write.dict->has_stale_entry = true;
    } else {
      write.dict->is_unordered = true;
    }
  }
}

bool Heap::Watch::has_forgotten(const Dict* locals, std::string_view variable) const {
  for (size_t at = first_; at < heap_.watched_.size(); ++at) {
    const Write& write = heap_.watched_[at];
    if (write.born() >= start_ || (write.dict != nullptr && at < heap_.last_merge_)) continue;
    if (write.list != nullptr) {
      if (write.was_exact) return true;
      continue;
    }
    const Dict::Entry& entry = write.dict->entries[write.place];
    if (write.dict == locals && (!write.old.is_set() || identical(entry.key, text_view(variable)))) continue;
    if (write.old.is_set() ? !write.old.is_unknown() && entry.value.is_unknown() : entry.value.is_set())
      return true;
  }
  return false;
}

}  // namespace hostfit::python
