// The boundary between the typed values and the released structs, whose fields are text.
#pragma once

#include "hostfit/report.h"
#include "model/assessment.h"

namespace hostfit {

std::vector<Result> publish(const Assessments& assessments);

}  // namespace hostfit
