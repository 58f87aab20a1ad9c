// Wheels by their SHA-256, under $XDG_CACHE_HOME/hostfit.
#pragma once

#include "fetch/program.h"
#include "packaging/install_platform.h"
#include "packaging/lock.h"

namespace hostfit {

// Where the wheels of a lock or of requirements come from.
struct WheelSources {
  Strings find_links;
  bool offline = false;
};

struct WantedWheel {
  const LockedPackage* package;
  const LockedWheel* wheel;
};

std::string cache_folder();
// For work that is in progress.
std::string scratch_parent();
// pip's options that make it take only wheels, for that platform.
Strings pip_download_command(const InstallPlatform& platform, const std::string& destination);
// Checks the file against the hash, if there is one, and gives the path of its copy in the cache.
std::string add_to_cache(const std::string& path, const std::string& sha256);

// Gives their paths on this machine. Only what is not there yet is fetched. Throws Error.
Strings fetch_wheels(const std::vector<WantedWheel>& wanted, const InstallPlatform& platform,
                     const WheelSources& sources, Session& session);

}  // namespace hostfit
