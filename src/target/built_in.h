#pragma once

#include "target/releases.h"
#include "target/target.h"

namespace hostfit {

// A machine that has the release's core runtime, and of which nothing else can be seen.
Target built_in_target(const Release& release);

}  // namespace hostfit
