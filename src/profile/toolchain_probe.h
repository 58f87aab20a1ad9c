// What a machine can build with, learnt from its files: none of its programs is run.
#pragma once

#include "profile/sections.h"

namespace hostfit {

// The versions of the compilers, binutils, CMake and MPI that a shell would find first.
Section probe_toolchain(const Target& target, const FileSystem& files);
// Every header on the include paths, named as an #include would name it. `architecture` may be null.
Section probe_headers(const Target& target, const FileSystem& files, const Architecture* architecture);

}  // namespace hostfit
