#pragma once

#include <memory>

#include "isa/image/code_image.h"
#include "tree/file_system.h"

namespace hostfit {

// The one image of a file, for all the walks of a call: mapping and indexing a large library takes longer
// than most walks. Throws Error.
std::shared_ptr<const isa::CodeImage> shared_image(const FileSystem& files, const LoadedFile& file,
                                                   Session& session);

}  // namespace hostfit
