#pragma once

#include <string_view>
#include <vector>

#include "model/loader_config.h"

namespace hostfit {

// Reads the old, the new or the combined layout, as a loader of that architecture would.
// Like the loader, takes a damaged cache for an empty one.
std::vector<CacheEntry> read_ld_so_cache(std::string_view bytes, const Architecture& architecture);

}  // namespace hostfit
