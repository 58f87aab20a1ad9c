// What code that is not followed may write, told from its syntax. All of that is made stale (heap.h).
//
// Calls are traced as in reach.h. A write through a parameter or a local variable may go to whatever the
// function was given, or names.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "python/summary/reach.h"

namespace hostfit::python {

class Writes {
 public:
  explicit Writes(Reach& reach) : reach_(reach) {}

  // Of the function and all that it calls.
  void note(Function& function);
  // Of a statement at the top of a module or class.
  void note(const Node& statement, Frame& frame);
  // Of a function that has been noted.
  bool may_change_arguments(const Function& function) const;

  // An attribute that was set on an object which is not known, and may be any module or class.
  void note_attribute(std::string_view name) { attributes_.insert(name); }
  bool may_have_set(std::string_view attribute) const { return attributes_.contains(attribute); }

 private:
  class Scan;

  void note_pending();

  Reach& reach_;
  std::vector<Function*> pending_;
  std::unordered_map<const Function*, bool> changes_arguments_;
  std::unordered_set<const Node*> statements_;
  std::unordered_set<std::string_view> attributes_;
};

}  // namespace hostfit::python
