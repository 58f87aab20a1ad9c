// Why each package of a whole conda environment is there, which decides how much of it must load.
#pragma once

#include <map>

#include "artifact/artifact.h"

namespace hostfit {

enum class CondaStanding {
  kDependency,    // of a package that was asked for
  kPartOfPython,  // only the interpreter requires it, for the standard library
};

// Of those that were not asked for: by name, or in a lock as what nothing else requires.
std::map<const Input*, CondaStanding> conda_standings(const Artifact& artifact);

}  // namespace hostfit
