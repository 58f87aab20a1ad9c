#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/session.h"

namespace hostfit {

// A stretch of work, which lasts as long as this object. Session::progress shows the innermost one.
class Progress {
 public:
  // `activity` is a literal, such as "reading".
  Progress(Session& session, const char* activity, uint64_t total);
  Progress(const Progress&) = delete;
  ~Progress();

  void advance(uint64_t amount) const { done_.fetch_add(amount, std::memory_order_relaxed); }
  // "reading 40%"
  std::string describe() const;

 private:
  Session::State& state_;
  const char* activity_;
  uint64_t total_;
  mutable std::atomic<uint64_t> done_ = 0;
};

}  // namespace hostfit
