// The last step of every command: from typed values to the public structs, whose fields are text.
#pragma once

#include "hostfit/report.h"
#include "model/assessment.h"
#include "remedy/planner.h"

namespace hostfit {

std::vector<Result> publish(Assessments assessments);
std::vector<FixStep> publish_steps(const std::vector<PlannedStep>& plan);

}  // namespace hostfit
