#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "base/threads.h"

namespace hostfit {

// Work that may be wanted later, done on threads that would be idle. No answer may depend on whether it was.
class Background {
 public:
  // When its result is wanted. What is wanted at the end waits for all the rest.
  enum class Due { kSoon, kAtEnd };

  Background() = default;
  Background(const Background&) = delete;
  // Drops what has not begun, and waits for the rest.
  ~Background();

  // With no `most_threads`, or none to be had, it is never done. What it throws is dropped.
  void add(std::function<void()> work, Due due, unsigned most_threads);

  // Does one piece on this thread, which would otherwise wait. False when none is due by then.
  bool help(Due latest);
  // The end has come: drops what was due before, and helps with the rest.
  void finish();

 private:
  void drain();

  std::mutex lock_;
  std::condition_variable has_news_;
  std::deque<std::function<void()>> soon_;
  std::deque<std::function<void()>> at_end_;
  bool is_ending_ = false;
  Threads threads_;
};

}  // namespace hostfit
