// What code that is not followed may write, told from its syntax. All of that is made stale (heap.h).
//
// Calls are traced as in reach.h. A write through a parameter or a local variable may go to whatever the
// function was given, or names.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include <unordered_set>
#include <vector>

#include "base/text.h"
#include "python/machine.h"
#include "python/summary/reach.h"

namespace hostfit::python {

// Of its definition: "pkg/core.py:12".
std::string place_of(const Function& function);
// Whether this method of list, set or dict changes it.
bool is_changer(std::string_view method);

class Writes {
 public:
  // It is wary when it takes code that is not followed to call every function (Platform::may_call_anything).
  Writes(Reach& reach, const Platform& platform)
      : reach_(reach), is_wary_(platform.may_call_anything), spared_(platform.spared_functions) {}

  // Of the function and all that it calls.
  void note(Function& function);
  // Of one that a call which is not traced could reach. It is noted with the next code that is not followed.
  void note_later(Function& function) {
    if (is_wary_ && (spared_.empty() || !contains(spared_, place_of(function))))
      pending_.push_back(&function);
  }
  void note_pending();
  // Of a statement that would run in the frame. Gives how much syntax it has read.
  size_t note(const Node& statement, Frame& frame);
  // The variables that the functions of a finished module declare `global`, unless the module has called them
  // itself. The others wait for a call from elsewhere, which may be by a way that is not traced.
  void note_uncalled_writers(const Source& source, Dict& globals);
  // Of a function that has been noted.
  bool may_change_arguments(const Function& function) const;

  bool is_wary() const { return is_wary_; }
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
  // Followed code changes a value that is not known.
  void note_change_of(const Value& unknown) { has_changed_any_table_ |= unknown.is_any_attribute; }
  // An attribute of the object is taken by a name that is not known, and may then be changed.
  void note_any_attribute_of(const Value& object) const;
  bool may_have_changed(std::string_view name, const Value& value, bool is_of_module) const {
    return is_wary_ && value.is_changeable() && !value.is_object() &&
           (has_changed_any_table_ || (may_change_any_field_ && !is_of_module) || tables_.contains(name));
  }

 private:
  class Scan;

  void note_declarations(const Value& member, const Dict& globals);

  Reach& reach_;
  bool is_wary_;
  const Strings& spared_;
  bool has_changed_any_table_ = false;
  bool may_change_any_field_ = false;
  std::vector<Function*> pending_;
  llvm::DenseMap<const Function*, bool> changes_arguments_;
  llvm::DenseSet<const Node*> statements_;
  std::unordered_set<std::string_view, StringHash> attributes_;
  std::unordered_set<std::string_view, StringHash> tables_;
};

}  // namespace hostfit::python
