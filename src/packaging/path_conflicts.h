#pragma once

#include <vector>

#include "packaging/distribution.h"

namespace hostfit {

// Two distributions that install different code at the same paths. The later install wins, silently.
struct PathConflict {
  const Distribution* first;
  const Distribution* second;
  Strings paths;
};

// By the hashes in their RECORD files.
std::vector<PathConflict> find_path_conflicts(const std::vector<const Distribution*>& distributions,
                                              const Limits& limits);

}  // namespace hostfit
