// Where `fix` looks for another release of a package: only where the package came from. A name on any other
// index may be a stranger's.
#pragma once

#include "install/selection.h"

namespace hostfit {

struct ReleaseSearch {
  const std::vector<Project>& projects;
  const InstallTarget& target;
  const IndexAccess& access;
  const Fetcher& fetcher;
  Pip& pip;

  // The newest that has a wheel for the target. `present` is what it would replace; null for a new project.
  // The answer names its index unless that is one of the user's own. Throws Error when there is none.
  LockedPackage newest(const std::string& name, const std::string& specifier,
                       const LockedPackage* present) const;
};

}  // namespace hostfit
