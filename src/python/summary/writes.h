// What code that is not followed may write, told from its syntax. All of that is made stale (heap.h).
//
// Calls are traced as in reach.h. A write through a parameter or a local variable may go to whatever the
// function was given, or names.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <unordered_set>
#include <vector>

#include "base/text.h"
#include "python/summary/reach.h"

namespace hostfit::python {

class Writes {
 public:
  // It is wary when it takes code that is not followed to call every function (Platform::may_call_anything).
  Writes(Reach& reach, bool is_wary) : reach_(reach), is_wary_(is_wary) {}

  // Of the function and all that it calls.
  void note(Function& function);
  // Of one that a call which is not traced could reach. It is noted with the next code that is not followed.
  void note_later(Function& function) {
    if (is_wary_) pending_.push_back(&function);
  }
  void note_pending();
  // Of a statement that would run in the frame. Gives how much syntax it has read.
  size_t note(const Node& statement, Frame& frame);
  // The variables that the functions of a finished module declare `global`, unless the module has called them
  // itself. The others wait for a call from elsewhere, which may be by a way that is not traced.
  void note_uncalled_writers(const Source& source, Dict& globals);
  // Of a function that has been noted.
  bool may_change_arguments(const Function& function) const;

  bool is_empty() const { return changes_arguments_.empty() && statements_.empty(); }

  // An attribute that was set on an object which is not known, and may be any module or class.
  // Code renames functions and classes, and no module.
  void note_attribute(std::string_view name) {
    if (name != "__name__") attributes_.insert(name);
  }
  bool may_have_set(std::string_view attribute) const { return attributes_.contains(attribute); }
  // A name under which such code gets a value to change. Any list, set or dict of that name may be the one.
  void note_table(std::string_view name) {
    if (is_wary_) tables_.insert(name);
  }
  bool may_have_changed(std::string_view name, const Value& value) const {
    return is_wary_ && value.is_changeable() && !value.is_object() && tables_.contains(name);
  }

 private:
  class Scan;

  void note_declarations(const Value& member, const Dict& globals);

  Reach& reach_;
  bool is_wary_;
  std::vector<Function*> pending_;
  llvm::DenseMap<const Function*, bool> changes_arguments_;
  llvm::DenseSet<const Node*> statements_;
  std::unordered_set<std::string_view, StringHash> attributes_;
  std::unordered_set<std::string_view, StringHash> tables_;
};

}  // namespace hostfit::python
