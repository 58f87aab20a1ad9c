#pragma once

#include "deploy/deployment.h"
#include "target/releases.h"

namespace hostfit {

// The name of the target's architecture. An image may well have no loader to tell it by. A folder without one
// is likelier a mistake, and throws Error.
inline const std::string& machine_of(const Deployment& deployment) {
  const Target& target = deployment.target();
  const std::string& declared =
      target.release != nullptr ? target.release->architecture->name : target.start.architecture;
  return declared.empty() || deployment.has_loader() ? deployment.loader().architecture->name : declared;
}

}  // namespace hostfit
