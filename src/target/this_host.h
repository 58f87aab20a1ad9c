#pragma once

#include "base/session.h"
#include "target/target.h"

namespace hostfit {

// The machine that hostfit runs on, as a process started here would find it.
Target this_host(Session& session);
Cpu this_cpu();

}  // namespace hostfit
