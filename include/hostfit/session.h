// For programs that set a call's limits or threads, run several at once, show their progress or cancel them.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "hostfit/limits.h"

namespace hostfit {

// What a call throws once its session is cancelled.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

// The limits, threads, progress and memos of one call at a time. Sessions share nothing, so several can run
// at once. To use one, point a request's `session` at it; a request without one gets its own.
class Session {
 public:
  // With the default limits. `jobs` is the number of threads; 0 means one for each core.
  explicit Session(unsigned jobs = 0);
  // Throws std::runtime_error for a limit that is out of range.
  explicit Session(const Limits& limits, unsigned jobs = 0);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const Limits& limits() const { return limits_; }
  unsigned jobs() const { return jobs_; }

  // These two may be called from any thread, while a call runs.
  // Ends the running call soon, and every later one at once.
  void cancel();
  // What the running call is doing: "reading 40%".
  std::string progress() const;

  // For hostfit's own use.
  struct State;
  State& state() const { return *state_; }

 private:
  Limits limits_;
  unsigned jobs_;
  std::unique_ptr<State> state_;
};

}  // namespace hostfit
