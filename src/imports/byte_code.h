#pragma once

#include "deploy/deployment.h"

namespace hostfit {

// Whether the deployment's Python takes the module from its __pycache__, and so never reads the source.
bool has_fresh_byte_code(const std::string& source, const Deployment& deployment);

}  // namespace hostfit
