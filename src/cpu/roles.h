#pragma once

#include "cpu/needs.h"

namespace hostfit {

// An extension module that importing its package leaves alone counts as mandatory for as long as it loads.
// For those that the CPU keeps from loading, this finds out whether they are: a package may choose among
// builds.
// It also takes back the certainty of a load that rests on a guess at what another extension module imports.
void settle_cpu_roles(const Deployment& deployment, const ImportOptions& options, const CpuNeeds& cpu,
                      Simulation& simulation);

}  // namespace hostfit
