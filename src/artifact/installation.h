#pragma once

#include <map>

#include "model/diagnostic.h"
#include "target/python_probe.h"

namespace hostfit {

// What an installer did on the way to an artifact's inputs, and what it could not do. All empty where the
// inputs were given as they are.
struct Installation {
  Strings given;  // the paths that reports name in place of the files fetched
  InstallSummary summary;
  std::optional<PythonChoice> python;  // for which the wheels were chosen
  Strings assumptions;
  Diagnostics diagnostics;
  bool is_refused = false;  // so that nothing is loaded
  // Its conda packages are all that the environment has, and conda has accepted them.
  bool is_conda_environment = false;
  Strings conda_names;                           // that environment.yml asks for
  std::map<std::string, std::string> variables;  // that activating it sets

  Strings locked;                               // the projects whose wheels it took
  std::vector<PackageVerdict> lacking;          // those that have none
  std::map<std::string, std::string> possible;  // projects that may be there all the same, and why
  std::map<std::string, std::string> left_out;  // projects that were not taken, and the part that has each
  Strings uninstalled;                          // projects of an environment that are taken to be gone
  std::map<std::string, std::string> indexes;   // of pinned projects, where that is not the user's own
};

}  // namespace hostfit
