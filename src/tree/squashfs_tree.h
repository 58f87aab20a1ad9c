// squashfs file systems, and the Apptainer (Singularity) images that hold one.
#pragma once

#include "tree/file_tree.h"

namespace hostfit {

// By the first bytes.
bool is_squashfs_or_sif(std::string_view bytes);
// Folders and files are read when they are wanted. Throws Error.
TreePointer squashfs_tree(const Bytes& bytes, const Limits& limits);

}  // namespace hostfit
