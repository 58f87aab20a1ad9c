// Saving a machine as one file, which `check` and `diff` take as a target.
#pragma once

#include <string>
#include <vector>

#include "hostfit/hostfit.h"

namespace hostfit {

struct ProfileRequest {
  std::string target = "host";        // or a root or an image
  std::vector<std::string> included;  // more folders to scan, with all that is below them
  TargetOverrides overrides;
  Session* session = nullptr;  // for other limits or threads than the usual ones
};

// The bytes of the profile. Throws std::runtime_error.
std::string capture_profile(const ProfileRequest& request);

}  // namespace hostfit
