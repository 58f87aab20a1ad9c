#pragma once

#include "model/file_use.h"
#include "target/target.h"

namespace hostfit {

// Where a base image and the scripts of packages put files that a Dockerfile's image does not show.
bool is_systems_place(const std::string& path, const Target& image);
// And where Python's installers do.
bool is_installers_place(const std::string& path);
// It is absent, the target would show it, and nothing is mounted there when it runs.
bool is_surely_absent(const std::string& path, const Target& target, const FileSystem& files);

// For the user of `files`. A path that is merely absent is refused only to one who reads it: with ENOENT, and
// for an obstacle the earlier program that may have made it.
Denial denial_of(FileUse use, const std::string& path, const Target& target, const FileSystem& files,
                 bool is_read_only);

}  // namespace hostfit
