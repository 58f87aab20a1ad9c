#pragma once

#include "python/compiled_import.h"
#include "tree/file_system.h"

namespace hostfit {

// mypyc compiles a module as it stands, so the source beside it is a true model. Empty for any other module.
std::string mypyc_source(const FileSystem& files, const std::string& path, const python::InitWalk& walk);

}  // namespace hostfit
