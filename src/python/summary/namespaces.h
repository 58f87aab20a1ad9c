// Whether code sets or deletes the variables of a module by names that it computes, told from its syntax.
#pragma once

#include <functional>
#include <span>

#include "python/syntax/syntax.h"

namespace hostfit::python {

// Whose variables, from the fewest modules to the most.
enum class Namespace {
  kNobody,
  kOwn,      // sys.modules[__name__]
  kCallers,  // a frame's, or those of the module that has defined an argument
  kAny,      // in the package
};

// The attribute or function by which code comes to hold a module, or its variables.
bool leads_to_namespace(std::string_view name);
// `nodes` are all that a body holds, in order. A callee that `is_traced` may write to what it is given.
Namespace namespace_written_by(std::span<const Node* const> nodes,
                               const std::function<bool(const Node&)>& is_traced);

}  // namespace hostfit::python
