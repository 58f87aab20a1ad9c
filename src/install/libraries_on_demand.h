#pragma once

#include "install/dpkg_tree.h"
#include "target/target.h"

namespace hostfit {

// A built-in image knows most of its libraries only by name, and all their packages are too much to fetch.
// Each becomes a file whose package is fetched if a load reaches it.
void fetch_libraries_on_demand(const DpkgTree& packages, const SystemRelease& system,
                               const Architecture& architecture, const std::shared_ptr<Apt>& apt,
                               LayeredTree& tree);

}  // namespace hostfit
