// A conda package names the folder in which it was built, and conda writes the real prefix over that name.
#pragma once

#include "tree/file_tree.h"

namespace hostfit {

// Puts the made-up prefix into those of `files` that info/paths.json, or else info/has_prefix, names. A file
// is rewritten when it is first read. Throws Error.
void replace_conda_placeholders(const TreePointer& info, MemoryTree& files);

}  // namespace hostfit
