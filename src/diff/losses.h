// What one build gave its users, and its successor does not.
#pragma once

#include "artifact/input.h"
#include "hostfit/inspection.h"

namespace hostfit {

struct Gone {
  enum class Kind { kModules, kExtensions, kEntryPoints, kLibraries, kSymbols };

  Kind kind = Kind::kModules;
  Strings names;        // a package stands for its modules
  std::string library;  // of symbols
};

// Throws Error.
std::vector<Gone> gone_from(const Input& after, const Provided& before);

}  // namespace hostfit
