// What the init function of an addon or a JNI library may die of, once the file is open.
#pragma once

#include "imports/compiled/entry_walk.h"
#include "imports/hosts/host_process.h"

namespace hostfit {

// The functions that are absent, and dlopen if the file uses it. With none, its code need not be followed.
std::set<std::string, std::less<>> risky_functions(const LoadResult& load);

// Adds what came of them in the walk. A library that dlopen does not find is unknown, since the code may do
// without. `loader` is the one that made the load.
void settle_init_calls(const EntryWalk& walk, const HostProcess& process, Loader& loader, LoadResult& load);

}  // namespace hostfit
