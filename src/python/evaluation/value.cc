#include "python/evaluation/value.h"

#include <algorithm>
#include <bit>

namespace hostfit::python {
namespace {

// Lists can hold themselves, and share parts so that they are vast when written out.
constexpr int kCompareDepth = 3;
constexpr size_t kInnerItems = 16;
constexpr size_t kUnindexedEntries = 8;

bool too_deep(const Value& sequence, int depth) {
  return depth >= kCompareDepth || (depth > 0 && sequence.list->items.size() > kInnerItems);
}

uint32_t hash_of_tuple(const List& tuple);

inline uint32_t hash_of(const Value& key) {
  if (key.is_text()) return Name(key.text()).hash;
  return key.is(Type::kTuple) ? hash_of_tuple(*key.list)
                              : (static_cast<uint64_t>(key.number) * 0x9E3779B97F4A7C15U) >> 32;
}

uint32_t hash_of_tuple(const List& tuple) {
  uint32_t hash = 0;
  for (const Value& item : tuple.items) hash = hash * 31 + hash_of(item);
  return hash;
}

bool compares_by_identity(const Value& value) {
  if (!value.is(Type::kInstance)) return !value.is(Type::kDict) && !value.is(Type::kMethod);
  return !value.object->type->foreign && !value.object->type->inherited("__eq__").is_set();
}

Truth equal_sequences(const Value& left, const Value& right, int depth) {
  const List& first = *left.list;
  const List& second = *right.list;
  if (!first.exact() || !second.exact() || too_deep(left, depth)) return std::nullopt;
  if (!first.has_known_order() || !second.has_known_order()) return std::nullopt;
  if (first.items.size() != second.items.size()) return false;
  Truth all = true;
  for (size_t index = 0; index < first.items.size(); ++index) {
    const Truth same = equal(first.items[index], second.items[index], depth + 1);
    if (same == false) return false;
    if (!same) all.reset();
  }
  return all;
}

}  // namespace

bool Value::counts_bytes() const {
  return is(Type::kBytes) || std::ranges::all_of(text(), [](unsigned char c) { return c < 0x80; });
}

bool identical(const Value& left, const Value& right) {
  if (left.type != right.type || left.withheld != right.withheld) return false;
  return left.is_text() ? left.text() == right.text() : left.number == right.number;
}

Truth equal(const Value& left, const Value& right, int depth) {
  if (left.is_unknown() || right.is_unknown()) return std::nullopt;
  if (left.is_number() && right.is_number()) return left.number == right.number;
  if (identical(left, right)) return true;
  if (stands_in(left) || stands_in(right)) return std::nullopt;
  if (left.type == right.type && left.is_sequence()) return equal_sequences(left, right, depth);
  return compares_by_identity(left) && compares_by_identity(right) ? Truth(false) : std::nullopt;
}

std::optional<int> order(const Value& left, const Value& right, int depth) {
  const auto sign = [](auto first, auto second) { return first < second ? -1 : first > second ? 1 : 0; };
  if (left.is_number() && right.is_number()) return sign(left.number, right.number);
  if (left.type != right.type) return std::nullopt;
  if (left.is_text()) return sign(left.text(), right.text());
  if (!left.is_sequence() || left.is(Type::kSet) || too_deep(left, depth)) return std::nullopt;
  const auto is_known = [](const List* list) { return list->exact() && list->has_known_order(); };
  if (!is_known(left.list) || !is_known(right.list)) return std::nullopt;
  const auto& first = left.list->items;
  const auto& second = right.list->items;
  for (size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
    if (const auto found = order(first[index], second[index], depth + 1); found != 0) return found;
  }
  return sign(first.size(), second.size());
}

Truth List::holds(const Value& item) const {
  Truth found = exact() ? Truth(false) : std::nullopt;
  for (size_t index = 0; index < std::min(sure, items.size()); ++index) {
    const Truth same = equal(items[index], item, 1);
    if (same == true) return true;
    if (!same) found.reset();
  }
  return found;
}

bool Dict::can_be_key(const Value& key, int depth) {
  if (key.is_unknown() || !compares_by_identity(key)) return false;
  if (!key.is_sequence()) return true;
  return key.is(Type::kTuple) && key.list->exact() && !too_deep(key, depth + 1) &&
         std::ranges::all_of(key.list->items, [&](const Value& item) { return can_be_key(item, depth + 1); });
}

[[gnu::always_inline]] inline const Dict::Entry* Dict::search(uint32_t hash, const auto& is_key) const {
  const auto matches = [&](const Entry& entry) { return entry.hash == hash && is_key(entry.key); };
  if (index.empty()) {
    for (const Entry& entry : entries) {
      if (matches(entry)) return &entry;
    }
    return nullptr;
  }
  for (size_t slot = hash;; ++slot) {
    const uint32_t listed = index[slot & (index.size() - 1)];
    if (listed == 0) return nullptr;
    if (matches(entries[listed - 1])) return &entries[listed - 1];
  }
}

[[gnu::always_inline]] inline const Dict::Entry* Dict::search(Name name) const {
  return search(name.hash, [&](const Value& key) {
    return key.is(Type::kStr) && key.size == name.text.size() &&
           (key.characters == name.text.data() || key.text() == name.text);
  });
}

inline const Dict::Entry* Dict::search(const Value& key, uint32_t hash) const {
  return search(hash, [&](const Value& other) {
    return key.is_text() ? other.type == key.type && other.text() == key.text()
                         : identical(other, key) || equal(other, key) == true;
  });
}

bool Dict::is_entry_stale(Name name) const {
  const Entry* entry = has_stale_entry ? search(name) : nullptr;
  return entry != nullptr && entry->stale;
}

const Dict::Entry* Dict::find(Name name) const {
  const Entry* entry = search(name);
  return entry != nullptr && entry->value.is_set() ? entry : nullptr;
}

const Dict::Entry* Dict::find(const Value& key) const {
  const Entry* entry = entries.empty() ? nullptr : search(key, hash_of(key));
  return entry != nullptr && entry->value.is_set() ? entry : nullptr;
}

Truth Dict::holds(const Value& key) const {
  if (!can_be_key(key)) return entries.empty() && !open ? Truth(false) : std::nullopt;
  const Entry* entry = find(key);
  if (entry != nullptr ? entry->doubtful : open) return std::nullopt;
  return entry != nullptr;
}

uint32_t Dict::place(const Value& key) {
  const uint32_t hash = hash_of(key);
  if (const Entry* known = search(key, hash)) return known - entries.data();
  if (entries.empty()) entries.reserve(kUnindexedEntries / 2);
  entries.push_back({.key = key, .hash = hash});
  const auto count = static_cast<uint32_t>(entries.size());
  if (count <= kUnindexedEntries) return count - 1;

  uint32_t first_new = count - 1;
  if (index.size() < entries.size() * 2) {
    index.assign(std::bit_ceil(entries.size() * 4), 0);
    first_new = 0;
  }
  for (uint32_t at = first_new; at < count; ++at) {
    size_t slot = entries[at].hash;
    while (index[slot & (index.size() - 1)] != 0) ++slot;
    index[slot & (index.size() - 1)] = at + 1;
  }
  return count - 1;
}

Value Object::inherited(Name attribute, const Object* after) const {
  for (const Object* ancestor : ancestors) {
    if (after != nullptr) {
      if (ancestor == after) after = nullptr;
    } else if (const Value found = ancestor->attributes->get(attribute); found.is_set()) {
      return found;
    }
  }
  return {};
}

bool Object::derives_from(std::string_view class_name) const {
  return std::ranges::any_of(ancestors, [&](const Object* ancestor) { return ancestor->name == class_name; });
}

Value Arguments::at(size_t index, std::string_view keyword) const {
  if (index < positional.size()) return positional[index];
  for (const auto& [name, value] : keywords) {
    if (name == keyword) return value;
  }
  return open ? kUnknown : Value();
}

}  // namespace hostfit::python
