#pragma once

#include "fetch/program.h"
#include "target/target.h"

namespace hostfit {

constexpr std::string_view kRegistryPrefix = "docker://";

// An image of a registry, by its name with or without that prefix. Its assumptions give its digest. `wanted`
// may be null; an image that lacks it is given for the platform that it has, in `start.architecture`, and the
// assumptions say so. Throws Error.
Target fetch_image(const std::string& reference, const Architecture* wanted, Fetcher& fetcher);

}  // namespace hostfit
