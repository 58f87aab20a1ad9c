// Requires-Dist and Requires-Python, after PEP 440 and 508.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"
#include "packaging/version.h"

namespace hostfit {

struct Requirement {
  std::string name;  // normalised
  Strings extras;
  std::string specifier;  // ">=1.21,<3"
  std::string marker;
  std::string url;  // after "@"

  // Without the marker.
  std::string text() const;
};

// The values of environment markers: python_version, sys_platform, extra and so on. Those of extra,
// extras and dependency_groups are sets of normalised names, with blanks between.
using MarkerValues = std::map<std::string, std::string, std::less<>>;

// Lower case, with runs of "-", "_" and "." as one "-".
std::string normal_project_name(std::string_view name);
// Of one that is normalised.
bool is_project_name(std::string_view name);
Requirement parse_requirement(std::string_view text);

// An empty marker holds. So does one that cannot be parsed, so that no dependency is overlooked.
bool marker_holds(std::string_view marker, const MarkerValues& values);
// Whether it is empty or can be parsed.
bool is_marker(std::string_view marker);

}  // namespace hostfit
