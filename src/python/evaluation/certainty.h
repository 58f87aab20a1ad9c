// How sure the evaluator is: that control has come here, that a name is missing, that an exception escapes.
//
// What is certain fails an import. What is probable is the best guess, and leaves a Doubt (outcome.h), whose
// kind is the reason. Of two things that must both hold, the lesser certainty counts.
#pragma once

namespace hostfit::python {

enum class Certainty {
  kUnknown,
  kProbable,  // unless code that was not followed has changed what it hangs on (heap.h)
  kCertain,
};

// What lies between the start of the program and the running statement.
struct Footing {
  int conditions = 0;            // that are not known
  int inherited_conditions = 0;  // those of them that led to the import of this module
  int calls = 0;                 // made under them in this module
  int stale_conditions = 0;      // that were decided by a stale value
  int decisions = 0;             // conditions that are known, and so could turn out stale
  int managers = 0;              // of `with` statements, that are not known and may catch anything
  bool is_speculation = false;   // in a handler that is followed only for the variables that it sets
  bool may_have_left = false;    // for a handler, at an import that was not followed
  // In the running statement of the module. Skipped code fills many a table, and none with versions.
  bool has_read_stale_table = false;

  bool is_sure() const { return conditions == 0; }
  bool is_beyond_doubt() const { return is_sure() && stale_conditions == 0 && !may_have_left; }
  bool is_sure_within_module() const { return conditions == inherited_conditions && !may_have_left; }
};

}  // namespace hostfit::python
