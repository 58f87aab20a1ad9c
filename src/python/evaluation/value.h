// The values of simulated Python code. Whatever is not modelled, or not certain, is Unknown.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "python/syntax/syntax.h"

namespace hostfit::python {

struct Dict;
struct List;
struct Object;
struct Function;
struct Method;
struct Native;
struct Frame;
struct Source;

enum class Type : uint8_t {
  kUnset,  // no value: a name that is not bound, an argument that was not given
  kUnknown,
  kNone,
  kBool,
  kInt,
  kStr,
  kBytes,
  kTuple,  // List
  kList,
  kSet,
  kDict,
  kFunction,
  kProperty,  // Function
  kClassMethod,
  kStaticMethod,
  kContextFunction,
  kMethod,
  kSuper,  // Method: the class to start after, and self
  kNative,
  kGenerator,  // Frame, which has not run yet
  kContext,    // the same, under contextlib.contextmanager
  kClass,      // Object
  kInstance,
  kModule,
};

// What an unknown value has to do with an environment variable whose text is kept from the code.
enum class Withheld : uint8_t { kNo, kText, kDerived };

struct Value {
  Type type = Type::kUnset;
  Withheld withheld = Withheld::kNo;
  bool has_patch_release = false;  // a number made from that of Python, which is only assumed
  bool is_any_attribute = false;   // not known, and taken by a computed name from an object that is not known
  uint32_t size = 0;               // of text; or, if not known, not zero when it comes from a compiled file
  union {
    int64_t number = 0;
    const char* characters;
    List* list;
    Dict* dict;
    Object* object;
    Function* function;
    Method* method;
    const Native* native;
    Frame* frame;
  };

  bool is(Type wanted) const { return type == wanted; }
  // Flags in the size of such a value, after paths have met.
  static constexpr uint32_t kOrAnother = 1U << 31, kOrAnotherCompiled = 1U << 30;
  bool is_compiled() const { return type == Type::kUnknown && size != 0; }
  bool may_be_another() const { return (size & kOrAnother) != 0; }
  size_t compiled_index() const { return (size & ~(kOrAnother | kOrAnotherCompiled)) - 1; }
  bool is_set() const { return type != Type::kUnset; }
  bool is_unknown() const { return type <= Type::kUnknown; }
  bool is_number() const { return type == Type::kBool || type == Type::kInt; }
  bool is_text() const { return type == Type::kStr || type == Type::kBytes; }
  bool is_sequence() const { return type >= Type::kTuple && type <= Type::kSet; }
  bool is_function() const { return type >= Type::kFunction && type <= Type::kContextFunction; }
  bool is_changeable() const {
    return type == Type::kList || type == Type::kSet || type == Type::kDict || type == Type::kInstance;
  }
  bool is_object() const { return type >= Type::kClass; }
  // Of an unknown value: the few functions or texts that it may be, or what it was taken out of. Inexact if
  // it may be a text that is not listed.
  const List* choices() const { return type == Type::kUnknown ? list : nullptr; }
  std::string_view text() const { return {characters, size}; }
  // Of text: each of its characters is one byte, so that lengths and places are right.
  bool counts_bytes() const;
  // Without classmethod and the like.
  Value as_plain_function() const { return is_function() ? as(Type::kFunction) : *this; }
  Value as(Type other) const {
    Value changed = *this;
    changed.type = other;
    return changed;
  }
};

constexpr Value kUnknown{.type = Type::kUnknown};
constexpr Value kWithheldText{.type = Type::kUnknown, .withheld = Withheld::kText};  // never empty
constexpr Value kAnyAttribute{.type = Type::kUnknown, .is_any_attribute = true};
constexpr Value kNone{.type = Type::kNone};

// True, false, or not known.
using Truth = std::optional<bool>;

inline Value integer(int64_t number) { return {.type = Type::kInt, .number = number}; }
inline Value boolean(Truth truth) { return truth ? integer(*truth ? 1 : 0).as(Type::kBool) : kUnknown; }
// The text is not copied.
inline Value text_view(std::string_view text, Type type = Type::kStr) {
  return {.type = type, .size = static_cast<uint32_t>(text.size()), .characters = text.begin()};
}

// The same object, or the same constant.
bool identical(const Value& left, const Value& right);
Truth equal(const Value& left, const Value& right, int depth = 0);
// Negative, zero or positive.
std::optional<int> order(const Value& left, const Value& right, int depth = 0);

// For a loop that runs Python code, which may change what is being walked.
template <typename Item>
std::vector<Item> snapshot(const std::pmr::vector<Item>& items) {
  return {items.begin(), items.end()};
}

// A tuple, list or set.
struct List {
  static constexpr size_t kAll = SIZE_MAX;
  // A range, a view of a dict and an iterator are made at once, and a list stands in for them.
  enum class Form : uint8_t { kItself, kView, kIterator, kSpentIterator };

  std::pmr::vector<Value> items;
  uint32_t born = 0;       // see Heap
  size_t sure = kAll;      // when less, only so many items are certain, and there may be more than are listed
  Dict* fields = nullptr;  // of a named tuple
  Object* error = nullptr;    // of an iterator: what it raises when it is asked for more
  bool stale = false;         // see Heap
  bool is_unordered = false;  // the real order may be another
  Form form = Form::kItself;

  bool exact() const { return sure == kAll; }
  bool has_known_order() const { return !is_unordered || items.size() < 2; }
  void doubt_from(size_t index) { sure = std::min(sure, index); }
  Truth holds(const Value& item) const;
};

// With its hash, which serves for all the scopes and classes that it is sought in.
struct Name {
  [[gnu::always_inline]] Name(
      const std::convertible_to<std::string_view> auto& spelling)  // NOLINT(google-explicit-constructor)
      : text(spelling), hash(static_cast<uint32_t>(StringHash()(text))) {}

  std::string_view text;
  uint32_t hash;
};

// A dict, and also the variables of a scope and the attributes of an object.
struct Dict {
  struct Entry {
    Value key;
    Value value;  // unset once deleted, so that an entry never moves
    uint32_t hash = 0;
    bool doubtful = false;            // it may be absent
    bool stale = false;               // see Heap
    bool is_written_through = false;  // skipped code may change whatever it holds
  };

  std::pmr::vector<Entry> entries;
  std::pmr::vector<uint32_t> index;  // open addressing, once there are many entries
  uint32_t born = 0;
  bool open = false;             // it may have keys that are not listed
  bool is_open_by_star = false;  // and only those that `import *` brought
  bool stale = false;            // as a whole
  bool has_stale_entry = false;
  bool is_unordered = false;    // as for a List
  bool may_gain_names = false;  // from skipped code that computes them
  enum class Role : uint8_t { kPlain, kOfModule, kOfUnknownObject };
  Role role = Role::kPlain;

  static bool can_be_key(const Value& key, int depth = 0);
  const Entry* find(const Value& key) const;
  const Entry* find(Name name) const;
  Value get(Name name) const {
    const Entry* entry = find(name);
    return entry != nullptr ? entry->value : Value();
  }
  Truth holds(const Value& key) const;
  // Whether it is set or not.
  bool is_entry_stale(Name name) const;
  void make_open() {
    open = true;
    is_open_by_star = false;
  }
  // The place of the entry, which is added unset if need be.
  uint32_t place(const Value& key);
  void put(std::string_view name, const Value& value) { entries[place(text_view(name))].value = value; }

 private:
  const Entry* search(uint32_t hash, const auto& is_key) const;
  const Entry* search(const Value& key, uint32_t hash) const;
  const Entry* search(Name name) const;
};

// A class, an instance or a module.
struct Object {
  Dict* attributes = nullptr;
  Object* type = nullptr;        // of an instance; or the metaclass of a class, if it has one
  std::span<Object*> ancestors;  // of a class: itself first
  std::span<Object*> hidden;     // those that come after a base whose members are not all known
  std::string_view name;
  bool is_enum = false;
  bool is_metaclass = false;
  bool is_dataclass = false;  // and foreign for that alone
  bool foreign = false;      // compiled or built in, or a class with such a base: it can do more than is seen
  bool is_standard = false;  // a module of the standard library, or an error that Python itself raises
  bool has_unseen_base = false;  // whose methods may call any of its own
  uint32_t compiled_base = 0;    // the size of a base class that is compiled
  int failure = -1;              // of an exception: the Failure that it tells of

  // Along the ancestors of a class, after `after` if that is given.
  Value inherited(Name attribute, const Object* after = nullptr) const;
  bool derives_from(std::string_view class_name) const;
};

inline Value value_of(Object* object, Type type) { return {.type = type, .object = object}; }
inline Value value_of(List* list, Type type) { return {.type = type, .list = list}; }
inline Value in_form(const Value& sequence, List::Form form) {
  if (sequence.is_sequence()) sequence.list->form = form;
  return sequence;
}
inline bool stands_in(const Value& value) {
  return value.is_sequence() && value.list->form != List::Form::kItself;
}
inline Value value_of(Dict* dict) { return {.type = Type::kDict, .dict = dict}; }

struct Function {
  const Node* definition = nullptr;
  Frame* enclosing = nullptr;
  Object* owner = nullptr;    // the class in whose body it stands
  std::span<Value> defaults;  // one for each parameter
  bool is_wrapped = false;    // by a decorator that was not followed
  bool is_open = false;       // it may have attributes that are not listed
  bool is_cached = false;     // by functools, so that a later call may not run it
  bool was_called = false;
  Value first_result;  // if it is cached
  Dict* attributes = nullptr;
  Function* setter = nullptr;  // of a property
  std::string_view name = definition->text;
};

// For a method of a built-in type, `callee` is its name.
struct Method {
  Value callee;
  Value self;
};

struct Arguments {
  llvm::SmallVector<Value, 6> positional;
  std::vector<std::pair<std::string_view, Value>> keywords;
  bool open = false;  // there may be more

  // Unset when it was not given.
  Value at(size_t index, std::string_view keyword = "") const;
  Value operator[](size_t index) const { return at(index); }
};

}  // namespace hostfit::python
