#pragma once

#include "deploy/deployment.h"
#include "imports/observed_load.h"

namespace hostfit {

// Loads the addons and the JARs' libraries that are for this machine, as node and the JVM would.
void load_hosted_files(const Deployment& deployment, Observations& observed);

}  // namespace hostfit
