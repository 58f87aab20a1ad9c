// The last step of every command: from typed values to the public structs, whose fields are text.
#pragma once

#include "hostfit/report.h"
#include "model/assessment.h"

namespace hostfit {

std::vector<Result> publish(Assessments assessments);

}  // namespace hostfit
