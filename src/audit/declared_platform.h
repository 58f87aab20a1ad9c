// An image's platform tells a runtime which machines may pull it. This holds that against its floor.
#pragma once

#include "floor/search.h"

namespace hostfit {

// `found` has the image's CPU.
Assessment audit_declared_platform(const Target& image, const FoundFloor& found);

}  // namespace hostfit
