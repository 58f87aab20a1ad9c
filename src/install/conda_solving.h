// Solves an environment.yml for one target.
#pragma once

#include "install/conda_machine.h"

namespace hostfit {

struct SolvedEnvironment {
  std::vector<CondaPackage> packages;
  Strings paths;  // of each, on this machine
  Diagnostics diagnostics;
  Strings assumptions;
};

// One that has a solution only on some other machine gives a diagnostic. One that has none anywhere is an
// Error, as is any other failure of the solver.
SolvedEnvironment solve_conda_environment(const CondaEnvironment& environment, const CondaTarget& target,
                                          const Fetcher& fetcher);

}  // namespace hostfit
