// A Dockerfile as what is checked, or as a target.
#pragma once

#include "api/target_source.h"
#include "builder/build.h"
#include "hostfit/remedy.h"

namespace hostfit {

// The request's PATH that is a Dockerfile, alone or with its context; or that of a project's folder, unless
// an option shows that the project itself is meant. Else empty.
std::string dockerfile_of(const CheckRequest& request);
TargetSource dockerfile_source(const std::string& path, const CheckRequest& request, const Fetcher& fetcher);

FixPlan plan_dockerfile_fix(const std::string& path, const CheckRequest& request, Session& session);

}  // namespace hostfit
