#pragma once

#include <string>

#include "deploy/deployment.h"

namespace hostfit {

// --gpu and --driver imply the driver's libraries. This lays stand-ins for them over `files`, the
// deployment's own, in the loader's last resort: a stub or compat libcuda on the search path still wins, as
// it would. Gives the path of libcuda, or nothing when the target's own serves.
std::string lay_driver_libraries(const Deployment& deployment, FileSystem& files);

}  // namespace hostfit
