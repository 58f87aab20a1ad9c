#include "base/background.h"

namespace hostfit {

Background::~Background() {
  {
    const std::scoped_lock lock(lock_);
    is_ending_ = true;
  }
  has_news_.notify_all();
}

void Background::add(std::function<void()> work, unsigned most_threads) {
  const std::scoped_lock lock(lock_);
  if (is_ending_) return;
  if (threads_.size() < most_threads) threads_.start([this] { drain(); });
  if (threads_.size() == 0) return;
  waiting_.push_back(std::move(work));
  has_news_.notify_one();
}

bool Background::help() {
  std::unique_lock lock(lock_);
  if (is_ending_ || waiting_.empty()) return false;
  // The newest is the likeliest to be wanted soon, and the least likely to have been begun by whoever wants
  // it.
  const std::function<void()> work = std::move(waiting_.back());
  waiting_.pop_back();
  lock.unlock();
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants it meets that again
  }
  return true;
}

void Background::drain() {
  for (;; help()) {
    std::unique_lock lock(lock_);
    has_news_.wait(lock, [&] { return is_ending_ || !waiting_.empty(); });
    if (is_ending_) return;
  }
}

}  // namespace hostfit
