#pragma once

#include <climits>
#include <cstddef>
#include <functional>

#include "base/session.h"

namespace hostfit {

// Calls `work` for 0 to count - 1, started in that order, on the session's threads but no more than
// `most_threads`. When calls throw, the exception of the lowest index is rethrown, so that errors do not
// depend on timing. Throws Cancelled.
void parallel_for(const Session& session, size_t count, const std::function<void(size_t)>& work,
                  unsigned most_threads = UINT_MAX);

}  // namespace hostfit
