#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"

namespace hostfit {

// For each fault about a library, looks for another copy that would have served: one that the wrong copy
// hides, or one that is on no search path. Sets Fault::better_copy.
void find_better_copies(const Deployment& deployment, LoadResult& result);

}  // namespace hostfit
