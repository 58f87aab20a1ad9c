#include "base/progress.h"

#include <fmt/format.h>

#include <mutex>
#include <vector>

namespace hostfit {
namespace {

std::mutex progress_lock;
std::vector<const Progress*> work_in_hand;

}  // namespace

Progress::Progress(const char* activity, uint64_t total) : activity_(activity), total_(total) {
  const std::scoped_lock lock(progress_lock);
  work_in_hand.push_back(this);
}

Progress::~Progress() {
  const std::scoped_lock lock(progress_lock);
  std::erase(work_in_hand, this);
}

std::string Progress::describe() {
  const std::scoped_lock lock(progress_lock);
  if (work_in_hand.empty()) return "working";
  const Progress& work = *work_in_hand.back();
  return work.total_ <= 1 ? work.activity_
                          : fmt::format("{} {}%", work.activity_, 100 * work.done_ / work.total_);
}

}  // namespace hostfit
