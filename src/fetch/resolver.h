// What pip and uv are asked, and what they answer.
#pragma once

#include "packaging/distribution.h"
#include "packaging/install_platform.h"
#include "packaging/locked_package.h"
#include "packaging/requirements_file.h"

namespace hostfit {

struct ResolverQuestion {
  RequirementSet wanted;  // of releases and wheels only, whose markers hold
  InstallPlatform platform;
  Strings left_out;              // projects that it is to do without, whoever needs them
  bool uses_own_indexes = true;  // those of the user's settings, beside the ones that `wanted` names
  std::vector<const Distribution*> installed;  // which stay where they meet the requirements
};

struct ResolverAnswer {
  enum class Outcome {
    kResolved,
    kLacking,   // the one package has nothing that can be installed there
    kRefused,   // by a rule of the installer's, such as that on hashes
    kConflict,  // the requirements do not go together
  };

  Outcome outcome = Outcome::kResolved;
  std::vector<LockedPackage> packages;
  bool lacks_python = false;  // of what is lacking: it needs another Python
  std::string complaint;
  Strings own_indexes;  // that the installer would ask unbidden
  Strings listed;       // the files that the index of the first package has of it
};

// The lines of a requirements file.
std::string lines_of(const std::vector<RequiredLine>& lines, bool with_hashes);
std::string lines_of(const std::vector<IndexOption>& options);

}  // namespace hostfit
