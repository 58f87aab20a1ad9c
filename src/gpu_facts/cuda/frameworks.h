// What frameworks open when they first want a GPU, from data/gpu-frameworks.tsv.
#pragma once

#include <vector>

#include "base/text.h"

namespace hostfit {

struct GpuFramework {
  std::string name;
  std::string file;  // a pattern for the end of its path
  std::string since;
  Strings provider;
  Strings opens;
  Strings folders_before;
  Strings folders_after;
  bool falls_back = false;
  std::string preload;

  // For each library that it opens, the sonames that will do.
  std::vector<Strings> sonames(int cuda_major) const;
};

const std::vector<GpuFramework>& gpu_frameworks();
// The one whose file this is, in a distribution of that version. Null for any other file.
const GpuFramework* gpu_framework_of(std::string_view path, std::string_view version);

}  // namespace hostfit
