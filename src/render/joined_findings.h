#pragma once

#include "model/diagnostic.h"

namespace hostfit {

// What a report tells as one finding.
struct JoinedFinding {
  Diagnostic diagnostic;
  std::vector<fix::InstallLibrary> libraries;  // that it says are missing
};

// Makes one finding of the libraries that one file lacks. It comes after a policy, whose waivers may name one
// of them.
std::vector<JoinedFinding> join_missing_libraries(const Diagnostics& diagnostics);

}  // namespace hostfit
