#pragma once

#include <string_view>
#include <vector>

#include "model/loader_config.h"

namespace hostfit {

// Reads the old, the new or the combined layout, as a loader of that architecture would.
// Like the loader, takes a damaged cache for an empty one.
std::vector<CacheEntry> read_ld_so_cache(std::string_view bytes, const Architecture& architecture);
// In the new layout. The entries keep their order, which only read_ld_so_cache can do with.
std::string write_ld_so_cache(const std::vector<CacheEntry>& entries, const Architecture& architecture);

}  // namespace hostfit
