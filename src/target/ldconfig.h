#pragma once

#include "tree/file_system.h"
#include "tree/layered_tree.h"

namespace hostfit {

// Those of /etc/ld.so.conf and the files that it includes.
Strings configured_library_folders(const FileSystem& files);
// What `ldconfig` does: makes the links that sonames call for, and writes /etc/ld.so.cache. A machine without
// glibc is left as it is.
void refresh_library_cache(LayeredTree& tree);

}  // namespace hostfit
