#include "base/session.h"

#include <sched.h>
#include <thread>

#include "base/background.h"
#include "base/error.h"
#include "base/progress.h"

namespace hostfit {
namespace {

Limits validated(const Limits& limits) {
  // The parser recurses, and this many levels fit a thread's usual stack.
  constexpr uint64_t kDeepestNesting = 4000;
  // Sums of sizes then stay far from overflow.
  constexpr uint64_t kLargestSize = uint64_t{1} << 40;
  constexpr uint64_t kLargestRatio = uint64_t{1} << 20;
  if (limits.nesting > kDeepestNesting) fail("the limit on nesting is at most {}", kDeepestNesting);
  if (limits.size > kLargestSize) fail("the limit on size is at most {}G", kLargestSize >> 30);
  if (limits.ratio > kLargestRatio) fail("the limit on the ratio is at most {}", kLargestRatio);
  return limits;
}

unsigned usable_cores() {
  // The affinity mask, since a container or batch job may own few of the machine's cores.
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

Session::Session(unsigned jobs) : Session(Limits(), jobs) {}

Session::Session(const Limits& limits, unsigned jobs)
    : limits_(validated(limits)),
      jobs_(jobs != 0 ? jobs : usable_cores()),
      state_(std::make_unique<State>()) {}

Session::~Session() = default;

void Session::cancel() { state_->is_cancelled = true; }

std::string Session::progress() const {
  const std::scoped_lock lock(state_->lock);
  return state_->running.empty() ? "working" : state_->running.back()->describe();
}

SessionCall::SessionCall(Session* given) : session_(given != nullptr ? given : &own_.emplace()) {
  throw_if_cancelled(*session_);
  if (session_->state().is_in_call.exchange(true)) fail("a session runs one call at a time");
}

SessionCall::~SessionCall() {
  Background& background = memo_of<Background>(*session_);
  background.settle();
  // Two threads unmap files sooner than the one that ends the process.
  while (background.help(Background::Due::kNever)) continue;
  session_->state().memos.erase(typeid(Background));
  if (auto& spent = session_->state().spent_memos) {
    for (const auto& [type, memo] : session_->state().memos) spent->push_back(memo);
  }
  session_->state().memos.clear();
  session_->state().is_in_call = false;
}

}  // namespace hostfit
