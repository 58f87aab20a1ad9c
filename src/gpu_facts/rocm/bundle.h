// Clang's offload bundles, which lie one after another in .hip_fatbin.
//
// A plain bundle is a signature, a count, and an offset, a size and an id for each entry. A compressed one
// has a header that starts with CCOB, and unpacks to a plain one.
#pragma once

#include <string_view>

#include "gpu_facts/rocm/hip_facts.h"

namespace hostfit {

// Of a whole ELF file. Damage is reported in `unread`.
HipFacts read_hip_facts(std::string_view file);

}  // namespace hostfit
