#include "base/limits.h"

#include "base/error.h"

namespace hostfit {
namespace {

Limits limits_in_force;

}  // namespace

void set_limits(const Limits& limits) {
  // The parser recurses, and this many levels fit a thread's usual stack.
  constexpr uint64_t kDeepestNesting = 4000;
  // Sums of sizes then stay far from overflow.
  constexpr uint64_t kLargestSize = uint64_t{1} << 40;
  constexpr uint64_t kLargestRatio = uint64_t{1} << 20;
  if (limits.nesting > kDeepestNesting) fail("the limit on nesting is at most {}", kDeepestNesting);
  if (limits.size > kLargestSize) fail("the limit on size is at most {}G", kLargestSize >> 30);
  if (limits.ratio > kLargestRatio) fail("the limit on the ratio is at most {}", kLargestRatio);
  limits_in_force = limits;
}

const Limits& limits::current() { return limits_in_force; }

uint64_t limits::expanded_size(uint64_t archive_size) {
  constexpr uint64_t kAllowance = uint64_t{256} << 20;
  return kAllowance + archive_size * current().ratio;
}

void limits::refuse_expansion() {
  fail("the archive expands more than {} times (--limit ratio=N)", current().ratio);
}

void limits::check_member_size(uint64_t size) {
  if (size > current().size) fail("a member of {} bytes is over the limit (--limit size=N)", size);
}

void limits::check_entries(uint64_t count) {
  if (count > current().entries) fail("it has over {} entries (--limit entries=N)", current().entries);
}

void limits::check_path_bytes(uint64_t total) {
  constexpr uint64_t kUsualPath = 128;
  if (total / kUsualPath > std::max(current().entries, Limits().entries))
    fail("its paths are too many or too deep (--limit entries=N)");
}

}  // namespace hostfit
