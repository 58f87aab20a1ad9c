#pragma once

#include "imports/simulation.h"

namespace hostfit {

// A module that the installed NumPy refuses.
struct NumpyMismatch {
  std::string path;
  std::string least_release;  // that it needs; empty for one that was built for NumPy 1 and meets NumPy 2
  std::string exception;      // empty when its line is not known
  std::string line;
};

// What the loaded files do beyond loading, read from their bytes.
struct SideEffects {
  Strings fast_math;
  Strings fips_self_tests;  // on a target in FIPS mode
  std::vector<NumpyMismatch> numpy_mismatches;
  Strings gil_builds;  // in a free-threaded Python
};

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation);

}  // namespace hostfit
