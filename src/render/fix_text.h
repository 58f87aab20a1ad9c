#pragma once

#include "model/fix.h"

namespace hostfit {

std::string text_of(const Fix& fix);
std::string text_of(const std::vector<fix::InstallLibrary>& libraries);
// As a person would type it; empty when none is known.
std::string package_for(const fix::InstallLibrary& library);

}  // namespace hostfit
