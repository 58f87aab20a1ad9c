#pragma once

#include "imports/process.h"
#include "python/machine.h"

namespace hostfit {

// What Python code sees of its interpreter and its surroundings.
python::Platform platform_of(const Deployment& deployment, const Process& process);

}  // namespace hostfit
