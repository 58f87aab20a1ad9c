#include "base/background.h"

#include <utility>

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
  waiting_.at(static_cast<size_t>(due)).push_back(std::move(work));
  has_news_.notify_one();
}

std::vector<std::function<void()>>* Background::most_urgent(Due latest) {
  for (size_t due = 0; due <= static_cast<size_t>(latest); ++due) {
    if (!waiting_.at(due).empty()) return &waiting_.at(due);
  }
  return nullptr;
}

bool Background::help(Due latest) {
  std::unique_lock lock(lock_);
  auto* waiting = most_urgent(latest);
  if (is_ending_ || waiting == nullptr) return false;
  // The newest is the likeliest to be wanted soon, and the least likely to have been begun by whoever wants
  // it.
  std::function<void()> work = std::move(waiting->back());
  waiting->pop_back();
  const bool is_wanted = waiting != &waiting_.back();
  if (is_wanted) ++wanted_in_progress_;
  lock.unlock();
  try {
    std::exchange(work, nullptr)();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants it meets that again
  }
  lock.lock();
  if (is_wanted && --wanted_in_progress_ == 0) has_finished_.notify_all();
  return true;
}

void Background::drop(Due due) {
  const std::scoped_lock lock(lock_);
  waiting_.at(static_cast<size_t>(due)).clear();
}

void Background::settle() {
  std::unique_lock lock(lock_);
  // What is in progress may add more.
  has_finished_.wait(lock, [&] {
    while (auto* waiting = most_urgent(Due::kAtEndAndLong)) waiting->clear();
    return wanted_in_progress_ == 0;
  });
}

void Background::drain() {
  use_huge_pages_in_thread();
  for (;; help(Due::kNever)) {
    std::unique_lock lock(lock_);
    has_news_.wait(lock, [&] { return is_ending_ || most_urgent(Due::kNever) != nullptr; });
    if (is_ending_) return;
  }
}

}  // namespace hostfit
