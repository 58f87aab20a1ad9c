#pragma once

#include <cstddef>
#include <functional>

namespace hostfit {

// `jobs`, or for 0 the number of usable cores.
unsigned thread_count(unsigned jobs);

// Calls `work` for 0 to count - 1, started in that order, on `jobs` threads (0: one for each usable core).
// When calls throw, the exception of the lowest index is rethrown, so that errors do not depend on timing.
void parallel_for(size_t count, unsigned jobs, const std::function<void(size_t)>& work);

}  // namespace hostfit
