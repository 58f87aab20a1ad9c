#pragma once

#include "imports/process.h"
#include "python/machine.h"

namespace hostfit {

// The folder; empty when it is not in view.
std::string standard_library_of(const Deployment& deployment);

// What Python code sees of its interpreter and its surroundings.
python::Platform platform_of(const Deployment& deployment, const Process& process, bool has_named_imports);

}  // namespace hostfit
