#pragma once

#include "model/file_use.h"
#include "target/target.h"

namespace hostfit {

// For the user of `files`. Only what is forbidden counts: a path that is merely absent is not refused.
Denial denial_of(FileUse use, const std::string& path, const Target& target, const FileSystem& files,
                 bool is_read_only);

}  // namespace hostfit
