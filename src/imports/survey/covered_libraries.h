#pragma once

#include <set>

#include "model/load_result.h"

namespace hostfit {

// The libraries of a dlopen that would fare just the same if each were opened by itself, and so need not be.
// That keeps a folder of chained libraries from costing the square of their number. `started` is what the
// process had before.
std::set<const ObjectFacts*> libraries_covered_by(const LoadResult& result,
                                                  const std::vector<LoadedFile>& started);

}  // namespace hostfit
