// A conda environment and a target, to the packages that conda would install there.
#pragma once

#include "fetch/program.h"
#include "model/diagnostic.h"
#include "packaging/conda_environment.h"
#include "packaging/install_platform.h"
#include "target/target.h"

namespace hostfit {

struct CondaInstallation {
  Strings packages;    // paths on this machine. None when it cannot be installed
  std::string python;  // "3.12.3", or empty
  bool is_free_threaded = false;
  std::vector<LockedPackage> wheels;  // a lock's PyPI part for this platform
  Strings unbuilt;                    // conda packages that pixi would build from source
  Diagnostics diagnostics;
  Strings assumptions;
  Strings groups_left_out;
};

// Of the target, only its CPU, GPU, kernel and kind count, and the platform's Python does not. Throws Error.
CondaInstallation install_conda(const CondaEnvironment& environment, const Strings& groups,
                                const Target& target, const InstallPlatform& platform,
                                const Fetcher& fetcher);

}  // namespace hostfit
