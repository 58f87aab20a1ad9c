#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

namespace hostfit {
namespace {

// A new thread may otherwise share its parent's core for tens of milliseconds, which is most of a short run.
// `cores` gets those that it may use afterwards.
bool start_on_another_core(pthread_attr_t& attributes, cpu_set_t& cores) {
  const int own = sched_getcpu();
  if (own < 0 || sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) return false;
  cpu_set_t others = cores;
  CPU_CLR(own, &others);
  return pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0;
}

}  // namespace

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
  // The default stack may be as small as 2 MiB, and the Python evaluator counts on more.
  constexpr size_t kStackBytes = size_t{8} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  cpu_set_t cores{};
  const bool is_moved = start_on_another_core(attributes, cores);
  auto body = [&] {
    if (is_moved) sched_setaffinity(0, sizeof cores, &cores);
    drain();
  };
  const auto start = [](void* function) -> void* {
    (*static_cast<decltype(body)*>(function))();
    return nullptr;
  };
  std::vector<pthread_t> others;
  const size_t threads = std::min<size_t>(std::min(session.jobs(), most_threads), count);
  others.reserve(threads);
  // Those that can be started do all the work.
  for (pthread_t other{};
       others.size() + 1 < threads && pthread_create(&other, &attributes, start, &body) == 0;)
    others.push_back(other);
  pthread_attr_destroy(&attributes);
  drain();
  for (const pthread_t other : others) pthread_join(other, nullptr);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace hostfit
