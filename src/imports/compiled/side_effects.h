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

// Remembered, so that another core can find out beforehand.
bool sets_fast_math(const LoadedFile& file, const Bytes& bytes, Session& session);

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation);

}  // namespace hostfit
