#pragma once

#include "imports/simulation.h"

namespace hostfit {

// For each fault about a library, looks for another copy that would have served: one that the wrong copy
// hides, or one that is on no search path. Sets Fault::better_copy.
void find_better_copies(const Deployment& deployment, Simulation& simulation);

}  // namespace hostfit
