#pragma once

#include "hostfit/report.h"
#include "model/fix.h"

namespace hostfit {

std::string text_of(const Fix& fix);
// With the package that a person would type, where the target's package manager is known.
MissingLibrary missing_library(const fix::InstallLibrary& library);

}  // namespace hostfit
