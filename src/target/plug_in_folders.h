#pragma once

#include "tree/file_system.h"

namespace hostfit {

// The plug-ins that data/neighbouring-plug-ins.tsv gives for a library.
Strings plug_ins_beside(const FileSystem& files, std::string_view library);

}  // namespace hostfit
