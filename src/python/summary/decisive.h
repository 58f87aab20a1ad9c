// The statements that a raise or an import hangs on. Calls that would be skipped elsewhere are made for them.
#pragma once

#include "python/syntax/syntax.h"

namespace hostfit::python {

// An `assert`, or an `if` that raises in a branch.
bool may_raise(const Node& statement);
// An `if` that compares two values, and raises in a branch.
bool raises_by_comparison(const Node& statement);
// It holds a `return`, `break`, `continue` or `yield` that would take control out of it.
bool may_leave(const Node& statement);
// Marks the block's guards of raises and imports, and the assignments in it that they read. At the top of a
// module, comparisons that are kept in a variable count too, since other modules test those.
void mark_decisive(const Node& block, bool is_at_top);

}  // namespace hostfit::python
