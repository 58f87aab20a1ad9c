// Requires-Dist and Requires-Python, after PEP 440 and 508.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace hostfit {

struct Requirement {
  std::string name;  // normalised
  Strings extras;
  std::string specifier;  // ">=1.21,<3"
  std::string marker;
};

// The values of environment markers: python_version, sys_platform, extra and so on.
using MarkerValues = std::map<std::string, std::string, std::less<>>;

// Lower case, with runs of "-", "_" and "." as one "-".
std::string normal_project_name(std::string_view name);
Requirement parse_requirement(std::string_view text);
// Compares release numbers only, so a pre-release or local build counts as its release.
bool version_satisfies(std::string_view version, std::string_view specifier);
// An empty marker holds. So does one that cannot be parsed, so that no dependency is overlooked.
bool marker_holds(std::string_view marker, const MarkerValues& values);

}  // namespace hostfit
