#pragma once

#include "deploy/deployment.h"
#include "model/load_result.h"

namespace hostfit {

// A missing module is unknown where the installer may yet bring it: by a build that hostfit does not run,
// with the environment that it makes, or from a group that was left out. So is a project's own refusal to
// start, where the variables that it is deployed with may prevent that.
void allow_for_installation(const Deployment& deployment, LoadResult& result);

}  // namespace hostfit
