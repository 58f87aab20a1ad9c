#include "base/background.h"

#include "base/huge_pages.h"

namespace hostfit {

Background::~Background() {
  {
    const std::scoped_lock lock(lock_);
    is_ending_ = true;
  }
  has_news_.notify_all();
}

void Background::add(std::function<void()> work, Due due, unsigned most_threads) {
  const std::scoped_lock lock(lock_);
  if (is_ending_) return;
  if (threads_.size() < most_threads) threads_.start([this] { drain(); });
  if (threads_.size() == 0) return;
  (due == Due::kSoon ? soon_ : at_end_).push_back(std::move(work));
  has_news_.notify_one();
}

bool Background::help(Due latest) {
  std::unique_lock lock(lock_);
  auto& waiting = soon_.empty() && latest == Due::kAtEnd ? at_end_ : soon_;
  if (is_ending_ || waiting.empty()) return false;
  // The newest is the likeliest to be wanted soon, and the least likely to have been begun by whoever wants
  // it.
  const std::function<void()> work = std::move(waiting.back());
  waiting.pop_back();
  lock.unlock();
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants it meets that again
  }
  return true;
}

void Background::finish() {
  do {
    const std::scoped_lock lock(lock_);
    soon_.clear();
  } while (help(Due::kAtEnd));
}

void Background::drain() {
  use_huge_pages_in_thread();
  for (;; help(Due::kAtEnd)) {
    std::unique_lock lock(lock_);
    has_news_.wait(lock, [&] { return is_ending_ || !soon_.empty() || !at_end_.empty(); });
    if (is_ending_) return;
  }
}

}  // namespace hostfit
