#pragma once

#include "imports/simulation.h"

namespace hostfit {

// What the loaded files do beyond loading, read from their bytes. All are paths.
struct SideEffects {
  Strings fast_math;
  Strings built_for_numpy_1;  // looked for only when NumPy 2 or newer is installed
};

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation);

}  // namespace hostfit
