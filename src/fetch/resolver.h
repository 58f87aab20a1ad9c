#pragma once

#include "fetch/wheel_cache.h"

namespace hostfit {

struct ResolvedRequirements {
  std::vector<LockedPackage> packages;  // one that has no wheel there is listed with none
  std::string complaint;                // the resolver's, when the rest do not go together
  std::string assumption;
};

// Has uv choose the versions for that platform, or else pip. Neither may build anything. Throws Error.
ResolvedRequirements resolve_requirements(const Lock& lock, bool with_dependencies,
                                          const InstallPlatform& platform, const WheelSources& sources,
                                          Session& session);

}  // namespace hostfit
