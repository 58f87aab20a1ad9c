#pragma once

#include "hostfit/report.h"

namespace hostfit {

// Makes one finding of the libraries that one file lacks. It comes after a policy, whose waivers may name one
// of them.
std::vector<Result> join_missing_libraries(std::vector<Result> results);

}  // namespace hostfit
