// The URLs and paths by which conda's files name packages and channels.
#pragma once

#include "packaging/conda_environment.h"

namespace hostfit {

bool is_conda_file_name(std::string_view name);
// Takes the name, version and build from the file's name. A relative path starts at `folder`. Throws Error
// for a name or URL that could mean more than that to a fetcher.
CondaPackage conda_package_at(std::string_view place, const std::string& folder);
// A name stays, and a path becomes absolute. Throws Error.
std::string conda_channel_at(std::string_view place, const std::string& folder);
// Replaces $NAME and ${NAME} where this process has the variable, and adds the values to `secrets`.
std::string with_conda_variables(std::string_view text, Strings& secrets);
// Adds nothing for an empty digest. Throws Error.
void add_digest(LockedFile& file, std::string_view algorithm, std::string_view digest);

// "linux-64". Empty when conda has no such platform.
std::string conda_subdir_of(const Architecture& architecture);
std::string conda_archspec_of(const Architecture& architecture);
// Null for any other system.
const Architecture* architecture_of_subdir(std::string_view subdir);

}  // namespace hostfit
