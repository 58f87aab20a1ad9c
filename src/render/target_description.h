// What `inspect` says of a profile or an image.
#pragma once

#include "hostfit/inspection.h"
#include "render/page.h"

namespace hostfit {

void write_target_description(const TargetDescription& target, Page& page);

}  // namespace hostfit
