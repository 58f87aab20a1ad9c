// Lays a distribution's own packages over a target, as its package manager would, but runs none of their
// scripts.
#pragma once

#include "fetch/program.h"
#include "target/target.h"

namespace hostfit {

struct PackageOrder {
  Strings install;  // as apt-get takes them, NAME=VERSION too
  Strings remove;
  bool with_recommends = false;
  bool removes_unneeded = false;  // autoremove
};

struct PackageOutcome {
  // The target's, changed. They hold dpkg's status and apt's marks, so a later order can go on from them.
  TreePointer files;
  // The release has none by that name or version: the real command fails, and `files` are as they were.
  Strings no_such_packages;
  // Why it could not be done. Then the libraries and programs that `files` lack are unseen, not absent.
  std::string unknown_reason;
  // All that was asked for or came with it, sorted. Orders that agree in this give the same files.
  Strings laid;
};

PackageOutcome with_system_packages(const Target& target, const PackageOrder& order, Fetcher& fetcher);

}  // namespace hostfit
