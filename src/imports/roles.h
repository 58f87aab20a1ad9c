// Whether a file's failure fails the check. This is the one place that says so.
//
// The rest of the simulation only records how each load was reached. A load that is certain is mandatory, and
// one that is merely possible, or that nothing needs, is optional. Two kinds of evidence are weaker: an
// extension module that no import reached, and a load that follows from a guess at what compiled code
// imports. While such a file loads, calling it mandatory costs nothing. When its start-up code stops on this
// CPU, a wrong guess would be a false alarm, since a package may choose among builds for several CPUs. So the
// first then needs a public module that imports it under no condition, and the second is optional.
#pragma once

#include "imports/compiled/startup.h"

namespace hostfit {

enum class Role {
  kMandatory,  // its failure fails the check
  kOptional,   // its failure warns, naming what is lost
};

// One for each load. `startup` may be null.
std::vector<Role> decide_roles(const Deployment& deployment, const std::vector<ObservedLoad>& loads,
                               const Startup* startup);

}  // namespace hostfit
