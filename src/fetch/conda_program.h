// Asks micromamba, or else conda, to solve and to download. Neither is let near the step that links packages,
// which would run their scripts.
#pragma once

#include "fetch/program.h"
#include "packaging/conda_environment.h"

namespace hostfit {

// The virtual packages by which a solver knows a machine. One that is empty is absent.
struct CondaMachine {
  std::string subdir;
  std::string glibc;
  std::string kernel;
  std::string cuda;
  std::string archspec;

  auto operator<=>(const CondaMachine&) const = default;
};

struct CondaRequest {
  Strings specs;
  Strings channels;
  bool has_default_channels = true;
  CondaMachine machine;

  auto operator<=>(const CondaRequest&) const = default;
};

struct CondaSolution {
  std::vector<CondaPackage> packages;
  std::string conflict;  // the solver's words, when it has proved that there is none
};

// Both throw Error: with the program's words, or saying how to get one.
CondaSolution solve_conda(const CondaRequest& request, const Fetcher& fetcher);
// Gives their paths on this machine, with every hash checked. `solved` is the request that chose them, if one
// did.
Strings fetch_conda_packages(const std::vector<CondaPackage>& packages, const CondaRequest* solved,
                             const Fetcher& fetcher);

}  // namespace hostfit
