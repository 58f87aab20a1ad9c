// The releases that an installer would take for some projects on one platform.
#pragma once

#include <map>

#include "install/project.h"
#include "install/refusals.h"
#include "packaging/distribution.h"

namespace hostfit {

// Specifiers that replace those of the locks and inputs, by project. A project without one is taken out.
using Pins = std::map<std::string, std::optional<std::string>>;
// With this before it, the name is that of a package to add to an environment.yml.
constexpr std::string_view kCondaPin = "conda:";

struct Selection {
  std::vector<LockedPackage> packages;  // each name once
  Diagnostics diagnostics;
  std::vector<LockedPackage> lacking;  // that a resolver had to do without
  IndexAccess access;
  bool is_stuck = false;  // no set of releases was found, so nothing can be judged
};

struct Selector {
  const InstallTarget& target;
  const Fetcher& fetcher;
  Pip& pip;
  std::vector<const Distribution*> given;      // which are among the inputs, and stand in for any release
  Pins pins;                                   // exact ones
  std::vector<const Distribution*> installed;  // by conda. pip keeps those that meet the requirements
  std::vector<LockedPackage> conda_wheels;     // the PyPI part of a conda lock

  // Throws Error.
  void add(const Project& project, Selection& selection) const;
};

}  // namespace hostfit
