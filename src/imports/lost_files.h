#pragma once

#include "deploy/deployment.h"
#include "imports/observed_load.h"

namespace hostfit {

// Packages import their own modules late and by name, in ways that are not all followed. So a program earns
// no pass while a module that was installed with one of its `packages` is gone, or closed to the user.
void add_lost_files(const Deployment& deployment, const Strings& packages, std::vector<ObservedLoad>& loads);

}  // namespace hostfit
