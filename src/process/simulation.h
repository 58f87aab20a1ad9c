#pragma once

#include <string>
#include <vector>

#include "model/load_result.h"
#include "process/deployment.h"

namespace hostfit {

// One load that the simulated program makes, and what hangs on it.
struct Attempt {
  std::string path;       // or the bare name that was opened
  Strings through;        // what led to it: "import numpy"
  std::string exception;  // that Python raises when it fails
  bool mandatory = true;  // its failure fails the check; otherwise it warns
  std::string lost;       // what does not work when one that is not mandatory fails
  LoadResult result;
};

struct Simulation {
  std::string action;             // "import", "load" or "start"
  std::vector<Attempt> attempts;  // in the order in which a user would meet them
  // What shares one process once everything is imported.
  std::vector<LoadedFile> together;
};

// Loads the deployment's files as their users would.
Simulation simulate(const Deployment& deployment);

}  // namespace hostfit
