#pragma once

#include "base/session.h"
#include "hostfit/inspection.h"

namespace hostfit {

// Adds what the profiles and images among `paths` hold to the report, and gives the other paths.
std::vector<std::string> inspect_targets(const std::vector<std::string>& paths, Session& session,
                                         InspectReport& report);

}  // namespace hostfit
