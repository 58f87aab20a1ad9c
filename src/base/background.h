#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "base/threads.h"

namespace hostfit {

// Work that may be wanted later, done on threads that would be idle. No answer may depend on whether it was.
// A session has one, among its memos.
class Background {
 public:
  // When its result is wanted. Each kind waits for those before it. What is never wanted goes on until the
  // call ends, so it must own all that it uses.
  enum class Due { kSoon, kAtEnd, kAtEndAndLong, kNever };

  Background() = default;
  Background(const Background&) = delete;
  // Drops what has not begun, and waits for the rest.
  ~Background();

  // With no `most_threads`, or none to be had, it is never done. What it throws is dropped.
  void add(std::function<void()> work, Due due, unsigned most_threads);

  // Does one piece on this thread, which would otherwise wait. False when none is due by then.
  bool help(Due latest);
  void drop(Due due);
  // Drops what has not begun, and waits for the rest, but for what is never wanted.
  void settle();

 private:
  std::vector<std::function<void()>>* most_urgent(Due latest);
  void drain();

  std::mutex lock_;
  std::condition_variable has_news_;
  std::condition_variable has_finished_;
  size_t wanted_in_progress_ = 0;
  std::array<std::vector<std::function<void()>>, static_cast<size_t>(Due::kNever) + 1> waiting_;
  bool is_ending_ = false;
  Threads threads_;
};

}  // namespace hostfit
