// PYTHONHOME and ._pth files, which tell an interpreter to look elsewhere for its standard library.
#pragma once

#include "deploy/deployment.h"

namespace hostfit {

struct MovedLibrary {
  enum class Kind {
    kLost,        // the interpreter does not start
    kUnseen,      // the target does not show whether it is there
    kUnfollowed,  // sys.path is not the one that is simulated
  };

  Kind kind;
  std::string path_file;  // empty when PYTHONHOME does it
};

// Nothing when there is no Python, or it finds its library as the simulation does.
std::optional<MovedLibrary> moved_library(const Deployment& deployment);

}  // namespace hostfit
