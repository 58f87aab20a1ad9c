#pragma once

#include "imports/projects/numpy.h"
#include "imports/simulation.h"

namespace hostfit {

// What the loaded files do beyond loading, read from their bytes.
struct SideEffects {
  Strings fast_math;
  Strings fips_self_tests;  // on a target in FIPS mode
  std::vector<NumpyMismatch> numpy_mismatches;
  Strings gil_builds;  // in a free-threaded Python
};

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation);

}  // namespace hostfit
