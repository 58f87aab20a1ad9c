// Makes values, and changes them in a way that a branch can take back.
//
// Under a condition that is not known, the evaluator follows one branch, takes back what it stored, follows
// the other, and merges the two. Only things older than the branch need that, so each dict and list notes
// when it was born. A list is not taken back: it remembers how many of its items are certain.
//
// A variable, attribute or container is stale when code that was not followed may have written it. It keeps
// its value, which is the best guess at what gets loaded, but no raise that hangs on it is certain. That is:
// - what skipped code declares `global`, assigns to, changes or hands on (summary/writes.h);
// - an object that compiled or unmodelled code was given, and a function whose decorator was not followed;
// - what a statement stores after it has read something stale, and what its other branch would write;
// - what a handler that may have run would write, and what its `try` stored after it may have left;
// - what a generator, a cached function or a module that was only perhaps imported writes outside itself;
// - what a class or instance holds when a hook of its class or metaclass was not followed;
// - what is only assumed, such as Python's patch release, `sys.path`, or the order of a set or folder.
#pragma once

#include <string_view>
#include <vector>

#include "python/evaluation/value.h"

namespace hostfit::python {

class Heap {
 public:
  static constexpr size_t kTextBytes = size_t{1} << 20;
  static constexpr size_t kListItems = 20'000;

  struct Change {
    Dict* dict;
    uint32_t place;
    bool doubtful;
    Value value;
  };
  using Changes = llvm::SmallVector<Change, 4>;
  struct Branch {
    uint32_t outer_start;
    size_t trail_size;
  };

  // Records the writes to all that is older than itself, for code that may turn out not to have run just so.
  class Watch {
   public:
    explicit Watch(Heap& heap);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Those from this count of writes on may not have happened.
    void doubt(size_t first = 0) const;
    // They may have come in another order.
    void shuffle() const;
    // Whether the branch that was just merged has made unknown what was known, but for one variable.
    bool has_forgotten(const Dict* locals, std::string_view variable) const;

   private:
    Heap& heap_;
    uint32_t outer_start_;
    uint32_t start_;
    size_t first_;
  };

  Arena& arena() { return arena_; }
  Value text(std::string_view characters, Type type = Type::kStr);
  Value sequence(Type type, std::span<const Value> items = {});
  Dict* dict();
  Object* object(std::string_view name = "");
  Value method(const Value& callee, const Value& self);

  // What a variable holds after either of two paths.
  static Value either(const Value& left, const Value& right);
  // The same, but an unknown result remembers the functions and texts that it may be.
  Value choice(const Value& left, const Value& right);
  // An unknown value that was taken out of a container or module, or that a function makes.
  Value one_of(const Value& source);

  void store(Dict& dict, const Value& key, const Value& value, bool doubtful = false);
  void store(Dict& dict, std::string_view name, const Value& value) { store(dict, text_view(name), value); }
  void append(const Value& sequence, const Value& item);
  void extend(const Value& sequence, const List& more);
  // Call before changing a list at or after `index`.
  void will_change(List& list, size_t index);
  // Call before a change that cannot be followed.
  void forget_from(List& list, size_t index);
  size_t watched_writes() const { return watched_.size(); }
  // For a scope whose code starts to run only now.
  void renew(Dict& scope) const { scope.born = clock_; }
  // For a value that was handed to code which is not followed.
  static void expose(const Value& value);
  // The value, and the containers and instances that it holds.
  static void make_stale(const Value& value, int depth = 0);
  static void make_stale(Dict& dict, std::string_view name);
  // Those that can be changed, once they may be held as values that are not known.
  static void make_items_stale(const List& list, size_t first = 0);
  // Its functions and classes too, since any may have been deleted.
  static void make_entries_stale(Dict& dict);
  // What it holds now, and whatever it is given later.
  static void make_content_stale(Dict& dict, std::string_view name);
  // Set while the running statement has read something stale. What it stores is then stale too.
  bool& hangs_on_stale() { return hangs_on_stale_; }

  bool in_branch() const { return branch_start_ != 0; }
  bool is_older_than_branch(const List& list) const { return list.born < branch_start_; }
  Branch begin_branch();
  // A module's body runs once and for all, whichever branch imports it.
  Branch leave_branches();
  // Takes back what was stored since, and returns it.
  Changes end_branch(const Branch& branch);
  void apply(const Changes& changes);
  static void make_stale(const Changes& changes);
  // A branch that has returned from its function has no say in `locals`.
  void merge(const Changes& first, const Changes& second, const Dict* first_left, const Dict* second_left);

 private:
  // To an entry of a dict, or else to a list.
  struct Write {
    Dict* dict = nullptr;
    List* list = nullptr;
    uint32_t place = 0;
    bool was_exact = false;  // the list
    Value old;               // in the entry

    uint32_t born() const { return dict != nullptr ? dict->born : list->born; }
  };

  void store_at(Dict& dict, uint32_t place, const Value& value, bool doubtful);

  Arena arena_;
  Changes trail_;  // old values
  std::vector<Write> watched_;
  size_t last_merge_ = 0;  // where its writes start among them
  uint32_t watch_start_ = 0;
  uint32_t clock_ = 0;
  uint32_t branch_start_ = 0;
  bool hangs_on_stale_ = false;
};

}  // namespace hostfit::python
