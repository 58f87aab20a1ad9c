#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "base/threads.h"

namespace hostfit {

void parallel_for(const Session& session, size_t count, const std::function<void(size_t)>& work,
                  unsigned most_threads) {
  std::atomic<size_t> next = 0;
  std::mutex failure_lock;
  std::exception_ptr failure;
  size_t failed_index = count;

  auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) {
      try {
        throw_if_cancelled(session);
        work(index);
      } catch (...) {
        const std::scoped_lock lock(failure_lock);
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
        next = count;
      }
    }
  };
  {
    Threads others;
    const size_t threads = std::min<size_t>(std::min(session.jobs(), most_threads), count);
    // Those that can be started do all the work.
    while (others.size() + 1 < threads && others.start(drain)) continue;
    drain();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hostfit
