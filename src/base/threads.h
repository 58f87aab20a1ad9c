#pragma once

#include <pthread.h>
#include <sched.h>

#include <functional>
#include <list>

namespace hostfit {

// Threads that start on another core than their maker's, and have a large stack. The destructor waits for
// them.
class Threads {
 public:
  Threads() = default;
  Threads(const Threads&) = delete;
  ~Threads();

  // False when no thread is to be had. `work` must not throw.
  bool start(std::function<void()> work);
  size_t size() const { return threads_.size(); }

 private:
  struct Thread {
    std::function<void()> work;
    pthread_t handle{};
    cpu_set_t cores{};  // that it may use once it has started; none if it was not moved
  };

  std::list<Thread> threads_;
};

}  // namespace hostfit
