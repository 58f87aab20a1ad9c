#pragma once

#include "deploy/deployment.h"

namespace hostfit {

// Whether a program is what its distribution is installed for: that has no extension module, and the program
// is one of its commands, or it has no Python code to speak of.
bool is_purpose_of_distribution(const Deployment& deployment, const InstalledFile& program);

// The programs that installers have put in the bin folder of a venv, which lies outside its sites.
std::vector<InstalledFile> programs_of_venv(const Deployment& deployment);

}  // namespace hostfit
