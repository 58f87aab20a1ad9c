#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace hostfit {

// A value that is computed on first use, by whichever thread comes first. Copies share it. A computation that
// throws is tried again at the next use.
template <typename Value>
class Lazy {
 public:
  Lazy() = default;
  explicit Lazy(std::function<Value()> compute) : state_(std::make_shared<State>()) {
    state_->compute = std::move(compute);
  }

  const Value& operator()() const {
    const std::scoped_lock lock(state_->lock);
    if (!state_->value) state_->value = state_->compute();
    return *state_->value;
  }

 private:
  struct State {
    std::mutex lock;
    std::function<Value()> compute;
    std::optional<Value> value;
  };

  std::shared_ptr<State> state_;
};

}  // namespace hostfit
