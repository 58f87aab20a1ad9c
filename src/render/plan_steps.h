// The steps of a plan, as words and commands.
#pragma once

#include "remedy/planner.h"

namespace hostfit {

// Those that read alike for several targets become one.
std::vector<FixStep> publish_steps(const std::vector<PlannedStep>& plan);

}  // namespace hostfit
