#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"

namespace hostfit {

// Makes unknown the faults that installing a .deb, an .rpm or a conda package may end, by its dependencies or
// scripts.
void allow_for_packages(const Deployment& deployment, LoadResult& result);

}  // namespace hostfit
