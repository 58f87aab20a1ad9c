// A solver takes channels, and --find-links names plain folders.
#pragma once

#include "fetch/program.h"

namespace hostfit {

// Makes a channel in `scratch` of the conda packages in those folders, and gives its path. Empty when they
// hold none. Throws Error.
std::string channel_of_folders(const Fetcher& fetcher, const ScratchFolder& scratch);

}  // namespace hostfit
