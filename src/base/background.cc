#include "base/background.h"

#include <system_error>

namespace hostfit {

Background::~Background() {
  {
    const std::scoped_lock lock(lock_);
    is_ending_ = true;
  }
  has_news_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Background::add(std::function<void()> work, unsigned most_threads) {
  const std::scoped_lock lock(lock_);
  try {
    if (threads_.size() < most_threads) threads_.emplace_back([this] { drain(); });
  } catch (const std::system_error&) {
    return;
  }
  waiting_.push_back(std::move(work));
  has_news_.notify_one();
}

void Background::drain() {
  for (std::unique_lock lock(lock_);; lock.lock()) {
    has_news_.wait(lock, [&] { return is_ending_ || !waiting_.empty(); });
    if (is_ending_) return;
    // The newest is the likeliest to be wanted soon, and the least likely to have been begun by whoever wants
    // it.
    const std::function<void()> work = std::move(waiting_.back());
    waiting_.pop_back();
    lock.unlock();
    try {
      work();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants it meets that again
    }
  }
}

}  // namespace hostfit
