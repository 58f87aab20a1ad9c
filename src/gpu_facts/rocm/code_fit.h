// Which of a file's code objects the HIP runtime takes for a GPU.
#pragma once

#include "gpu_facts/rocm/hip_facts.h"
#include "hostfit/gpu.h"

namespace hostfit {

struct CodeFit {
  GpuSupport support = GpuSupport::kNone;
  size_t covered = 0;  // bundles
  size_t total = 0;
  int newest_version = 0;  // of the code objects that are taken
};

// The GPU's xnack is off unless it says otherwise; its sramecc may be unknown.
CodeFit fit_code(const std::vector<BundleGroup>& groups, const GfxTarget& gpu);
// Sorted, each once.
Strings gfx_targets_of(const std::vector<BundleGroup>& groups);

}  // namespace hostfit
