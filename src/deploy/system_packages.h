// What a package manager does beside unpacking.
#pragma once

#include <set>

#include "artifact/artifact.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

// Puts a package's files where they really land: the target's /lib may be a link, which must stay one.
void unpack_over(const FileTree& package, const FileSystem& target, MemoryTree& result,
                 std::set<const File*>& files);
// Enters the packages' libraries that lie in the folders of ld.so.conf.
void run_ldconfig(const Artifact& artifact, const FileSystem& files, LoaderConfig& loader);
Strings find_unsupplied_packages(const Artifact& artifact, const FileSystem& files);

}  // namespace hostfit
