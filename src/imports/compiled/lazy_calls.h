// A function that is absent and lazily bound kills the process at its first call. Is that at once?
#pragma once

#include "imports/compiled/entry_walk.h"

namespace hostfit {

// Those of a load that succeeds.
std::set<std::string, std::less<>> unbound_functions(const LoadResult& load);

// Turns the risk of one that the walk has seen called into a death where that is proved, and else into an
// unknown where it is at least as certain as `least`. `program` is the file that the process runs.
void settle_lazy_calls(const EntryWalk& walk, EntryWalk::Call::Certainty least, const std::string& program,
                       LoadResult& load);

// Does that for a program that is started, by its constructors and its main.
void settle_lazy_calls_of_main(const Deployment& deployment, LoadResult& load);

}  // namespace hostfit
