#include "base/limits.h"

#include "base/error.h"

namespace hostfit {

uint64_t limits::expanded_size(const Limits& limits, uint64_t archive_size) {
  constexpr uint64_t kAllowance = uint64_t{256} << 20;
  return kAllowance + archive_size * limits.ratio;
}

void limits::refuse_expansion(const Limits& limits) {
  fail("the archive expands more than {} times (--limit ratio=N)", limits.ratio);
}

void limits::spend_room(const Limits& limits, uint64_t& room, uint64_t size) {
  if (size > room) refuse_expansion(limits);
  room -= size;
}

void limits::check_member_size(const Limits& limits, uint64_t size) {
  if (size > limits.size) fail("a member of {} bytes is over the limit (--limit size=N)", size);
}

void limits::check_entries(const Limits& limits, uint64_t count) {
  if (count > limits.entries) fail("it has over {} entries (--limit entries=N)", limits.entries);
}

void limits::check_path_bytes(const Limits& limits, uint64_t total) {
  constexpr uint64_t kUsualPath = 128;
  if (total / kUsualPath > std::max(limits.entries, Limits().entries))
    fail("its paths are too many or too deep (--limit entries=N)");
}

}  // namespace hostfit
