// glibc's static TLS area. The objects loaded at start-up get what they need; a small surplus is set aside
// beyond them, and every later dlopen that uses initial-exec TLS draws on it.
#pragma once

#include <cstdint>
#include <vector>

#include "model/loader_config.h"
#include "model/object_facts.h"

namespace hostfit {

class StaticTls {
 public:
  StaticTls() = default;
  // `at_start` are the TLS segments of the start-up objects, in load order.
  StaticTls(const LoaderConfig& config, const std::vector<Segment>& at_start);

  // An `optional` claim is a TLS descriptor's, which works without it too.
  bool claim(const Segment& block, bool optional);
  uint64_t free_bytes() const { return size_ - used_; }

 private:
  // Where `block` ends when it is placed after `offset` bytes.
  uint64_t end_after(uint64_t offset, const Segment& block) const;

  bool below_thread_pointer_ = true;
  uint64_t used_ = 0;
  uint64_t size_ = 0;
  uint64_t alignment_ = 0;
  uint64_t optional_left_ = UINT64_MAX;
};

// The number that GLIBC_TUNABLES gives to `name`.
std::optional<uint64_t> glibc_tunable(const LoaderConfig& config, std::string_view name);

}  // namespace hostfit
