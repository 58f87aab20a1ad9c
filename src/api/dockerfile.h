// A Dockerfile as what is checked, or as a target.
#pragma once

#include "api/target_source.h"
#include "builder/build.h"

namespace hostfit {

// The request's one PATH if it is a Dockerfile; or that of a project's folder, unless an option shows that
// the project itself is meant. Else empty.
std::string dockerfile_of(const CheckRequest& request);
// Throws Error.
builder::Recipe recipe_for(const std::string& path, const CheckRequest& request);
std::unique_ptr<builder::Supplies> supplies_for(const std::string& path, const CheckRequest& request,
                                                const Fetcher& fetcher);
TargetSource dockerfile_source(const std::string& path, const CheckRequest& request, const Fetcher& fetcher);

}  // namespace hostfit
