#pragma once

#include "deploy/deployment.h"
#include "gpu_facts/rocm/hip_facts.h"

namespace hostfit {

struct KpackSearch {
  std::vector<BundleGroup> groups;
  Strings tried;
  std::string unread;  // why an archive that may be there could not be read
};

// The code that the HIP runtime finds for a GPU, in the archives that the library at `path` refers to.
KpackSearch search_kpacks(const Deployment& deployment, const std::string& path, const HipFacts& facts,
                          const GfxTarget& gpu);

}  // namespace hostfit
