#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace hostfit {

// A stretch of work, which lasts as long as this object. Whoever wants to show it asks from another thread.
class Progress {
 public:
  // `activity` is a literal, such as "reading".
  Progress(const char* activity, uint64_t total);
  Progress(const Progress&) = delete;
  ~Progress();

  void advance(uint64_t amount) const { done_.fetch_add(amount, std::memory_order_relaxed); }

  // The innermost work in hand: "reading 40%".
  static std::string describe();

 private:
  const char* activity_;
  uint64_t total_;
  mutable std::atomic<uint64_t> done_ = 0;
};

}  // namespace hostfit
