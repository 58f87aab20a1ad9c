// What the NVIDIA Container Toolkit does when it starts an image.
#pragma once

#include "base/session.h"
#include "gpu_facts/gpu_host.h"

namespace hostfit {

constexpr std::string_view kCompatFolder = "/usr/local/cuda/compat";

// Whether it puts the image's cuda-compat before the host's libcuda.
bool enables_compat(const GpuHost& host, const FileSystem& files, Session& session);

struct RequirementCheck {
  std::optional<bool> holds;  // nothing when that hangs on what is not known of the host
  std::string first_unmet;    // "cuda>=13.2"
};
// Of the value of an NVIDIA_REQUIRE_* variable: alternatives between spaces, each with conditions between
// commas.
RequirementCheck check_requirement(std::string_view value, const GpuHost& host);

}  // namespace hostfit
