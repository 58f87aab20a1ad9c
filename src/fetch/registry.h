// Images in a registry. skopeo or crane fetches them, with the user's own settings and credentials.
#pragma once

#include "fetch/program.h"
#include "model/architecture.h"

namespace hostfit {

// Its files are in the cache, and their digests were verified on the way there.
struct PulledImage {
  std::string digest;  // of what the name stands for, which may be an index of several platforms
  std::string config;
  Strings layers;  // plain tar archives, the lowest first
};

// Throws Error, which does not quote it, for anything but NAME[:TAG][@DIGEST].
void check_image_reference(std::string_view reference);
// Of several platforms, takes `wanted`, else this machine's, else the first. The registry is asked each time
// what a tag stands for, unless the fetcher is offline. Throws Error.
PulledImage pull_image(const std::string& reference, const Architecture* wanted, const Fetcher& fetcher);

}  // namespace hostfit
