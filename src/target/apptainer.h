#pragma once

#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

// What an Apptainer image's own scripts export. Only plain assignments are followed. Empty for any other
// root.
Environment apptainer_environment(const FileSystem& files);

}  // namespace hostfit
