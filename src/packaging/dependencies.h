#pragma once

#include "packaging/distribution.h"

namespace hostfit {

// A declared dependency that no input meets.
struct UnmetRequirement {
  const Distribution* wanted_by;
  const Requirement* requirement;
  const Distribution* supplied;  // at a version that does not fit; null when it is not supplied at all
  bool is_absent = false;        // from an environment that was given whole

  bool may_come_later() const { return supplied == nullptr && !is_absent; }
};
// Follows the extras that the distributions ask of each other. `values` needs no "extra".
std::vector<UnmetRequirement> unmet_requirements(const std::vector<const Distribution*>& under_test,
                                                 const std::vector<const Distribution*>& installed,
                                                 MarkerValues values);

// By its name alone: "python-dateutil" and "PyYAML" are likely to bring dateutil and yaml.
bool is_likely_source(std::string_view project, std::string_view module);
// The projects that are known to bring a top-level module of another name.
Strings known_sources_of(std::string_view module);
// Either of those.
bool brings_module(std::string_view project, std::string_view module);

}  // namespace hostfit
