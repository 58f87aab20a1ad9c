#include "loader/static_tls.h"

#include "base/bytes.h"

namespace hostfit {

std::optional<uint64_t> glibc_tunable(const LoaderConfig& config, std::string_view name) {
  std::optional<uint64_t> value;
  const std::string tunables = value_in(config.environment, "GLIBC_TUNABLES");
  for (const std::string_view setting : words(tunables, ":")) {
    if (cut(setting, "=").first == name) value = parse_number(cut(setting, "=").second);
  }
  return value;
}

StaticTls::StaticTls(const LoaderConfig& config, const std::vector<Segment>& at_start)
    : below_thread_pointer_(config.architecture->tls_below_thread_pointer) {
  // The thread control block sets the least alignment, and above the thread pointer it comes first.
  const uint64_t control_block = config.architecture->is_64_bit ? 16 : 8;
  alignment_ = below_thread_pointer_ ? 64 : control_block;
  used_ = below_thread_pointer_ ? 0 : control_block;

  // The loader remembers the largest gap that alignment has left, and fills it when it can.
  uint64_t gap_start = 0;
  uint64_t gap_end = 0;
  for (const Segment& block : at_start) {
    alignment_ = std::max(alignment_, block.alignment);
    if (const uint64_t end = end_after(gap_start, block); end <= gap_end) {
      gap_start = end;
      continue;
    }
    const uint64_t end = end_after(used_, block);
    if (end - block.memory_size - used_ > gap_end - gap_start) {
      gap_start = used_;
      gap_end = end - block.memory_size;
    }
    used_ = end;
  }
  if (config.behaviours.rseq_in_static_tls && below_thread_pointer_) {
    used_ = end_after(used_, {.memory_size = 32, .alignment = 32});
  }

  uint64_t surplus = 1664;
  if (config.behaviours.caps_optional_static_tls) {
    optional_left_ = glibc_tunable(config, "glibc.rtld.optional_static_tls").value_or(512);
    surplus = 288 * glibc_tunable(config, "glibc.rtld.nns").value_or(4) + optional_left_;
  }
  size_ = round_up(used_ + surplus, below_thread_pointer_ ? alignment_ : control_block);
}

uint64_t StaticTls::end_after(uint64_t offset, const Segment& block) const {
  const uint64_t alignment = std::max<uint64_t>(block.alignment, 1);
  // The block's first byte must keep the misalignment that its address has.
  const uint64_t skew = block.address % alignment;
  if (below_thread_pointer_) return round_up(offset + block.memory_size + skew, alignment) - skew;
  return round_up(offset + alignment - skew, alignment) - alignment + skew + block.memory_size;
}

bool StaticTls::claim(const Segment& block, bool optional) {
  if (block.alignment > alignment_ || block.memory_size > free_bytes()) return false;
  const uint64_t end = end_after(used_, block);
  if (end > size_ || (optional && end - used_ > optional_left_)) return false;
  if (optional) optional_left_ -= end - used_;
  used_ = end;
  return true;
}

}  // namespace hostfit
