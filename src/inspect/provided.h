// What a release gives its users, as against what it needs.
#pragma once

#include "artifact/input.h"
#include "hostfit/inspection.h"

namespace hostfit {

// "libgfortran-040039e1-0352e75f.so.5.0.0" gives "libgfortran": auditwheel adds a hash at each repair.
std::string library_stem(std::string_view file_name);
// Those that others can link to, by the name that they would use. Not the copies that a repair put in.
std::map<std::string, const NativeFile*> own_libraries_of(const Input& input);

// Of a wheel: its modules and entry points, without `exports`. Throws Error.
Provided names_provided_by(const Input& input);
// Nothing for what is neither a wheel nor a package. Throws Error.
std::optional<Provided> provided_by(const Input& input);

}  // namespace hostfit
