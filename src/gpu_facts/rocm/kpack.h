// kpack: device code that was moved out of a library, into an archive for each GPU.
#pragma once

#include <string_view>
#include <vector>

#include "gpu_facts/rocm/hip_facts.h"

namespace hostfit {

// From the section .rocm_kpack_ref. Damage is reported in `unread`.
void read_kpack_reference(std::string_view section, HipFacts& facts);
// The bundles that an archive has for the library of that name. Throws Error.
std::vector<BundleGroup> read_kpack_archive(std::string_view archive, std::string_view name);

}  // namespace hostfit
