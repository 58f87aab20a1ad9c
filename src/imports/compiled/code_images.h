#pragma once

#include <memory>

#include "deploy/deployment.h"
#include "isa/image/code_image.h"

namespace hostfit {

// The one image of a file, for all the walks of a call: mapping and indexing a large library takes longer
// than most walks. Throws Error.
std::shared_ptr<const isa::CodeImage> shared_image(const Deployment& deployment, const LoadedFile& file);

}  // namespace hostfit
