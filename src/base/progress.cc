#include "base/progress.h"

#include <fmt/format.h>

namespace hostfit {

Progress::Progress(Session& session, const char* activity, uint64_t total)
    : state_(session.state()), activity_(activity), total_(total) {
  const std::scoped_lock lock(state_.lock);
  state_.running.push_back(this);
}

Progress::~Progress() {
  const std::scoped_lock lock(state_.lock);
  std::erase(state_.running, this);
}

std::string Progress::describe() const {
  return total_ <= 1 ? activity_ : fmt::format("{} {}%", activity_, 100 * done_ / total_);
}

}  // namespace hostfit
