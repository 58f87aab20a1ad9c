#include "base/threads.h"

namespace hostfit {

Threads::~Threads() {
  for (const Thread& thread : threads_) pthread_join(thread.handle, nullptr);
}

bool Threads::start(std::function<void()> work) {
  Thread& thread = threads_.emplace_back(Thread{std::move(work)});
  // The default stack may be as small as 2 MiB, and the Python evaluator counts on more.
  constexpr size_t kStackBytes = size_t{8} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // A new thread may otherwise share its parent's core for tens of milliseconds, which is most of a short
  // run.
  cpu_set_t cores{};
  if (const int own = sched_getcpu();
      own >= 0 && sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1) {
    thread.cores = cores;
    CPU_CLR(own, &cores);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  }
  const auto run = [](void* given) -> void* {
    const Thread& self = *static_cast<const Thread*>(given);
    if (CPU_COUNT(&self.cores) != 0) sched_setaffinity(0, sizeof self.cores, &self.cores);
    self.work();
    return nullptr;
  };
  const bool has_started = pthread_create(&thread.handle, &attributes, run, &thread) == 0;
  pthread_attr_destroy(&attributes);
  if (!has_started) threads_.pop_back();
  return has_started;
}

}  // namespace hostfit
