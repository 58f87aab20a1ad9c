#pragma once

#include "packaging/distribution.h"

namespace hostfit {

// A declared dependency that no input meets.
struct UnmetRequirement {
  const Distribution* wanted_by;
  const Requirement* requirement;
  const Distribution* supplied;  // at a version that does not fit; null when it is not supplied at all
};
// Follows the extras that the distributions ask of each other. `values` needs no "extra".
std::vector<UnmetRequirement> unmet_requirements(const std::vector<const Distribution*>& under_test,
                                                 const std::vector<const Distribution*>& installed,
                                                 MarkerValues values);

}  // namespace hostfit
