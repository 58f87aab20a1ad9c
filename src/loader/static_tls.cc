#include "loader/static_tls.h"

#include <elf.h>

#include "base/bytes.h"

namespace hostfit {
namespace {

uint64_t control_block_alignment(const LoaderConfig& config) {
  const uint16_t machine = config.architecture->machine;
  if (machine == EM_X86_64 || machine == EM_386) return 64;
  return config.at_least("2.35") ? 32 : 16;
}

// Only on ARM does a part of the thread control block lie among the variables, ahead of them.
uint64_t control_block_size(const Architecture& architecture) {
  return architecture.machine == EM_AARCH64 ? 16 : architecture.machine == EM_ARM ? 8 : 0;
}

uint64_t surplus_without_optional(const LoaderConfig& config) {
  const uint64_t namespaces = glibc_tunable(config, "glibc.rtld.nns").value_or(4);
  // Debian's 2.31 has a draft of the tunables. It agrees with the final formula only at the default.
  const bool draft = config.debian_layout && !config.at_least("2.32") && namespaces != 0;
  return draft ? 336 * namespaces - 192 : 288 * namespaces;
}

}  // namespace

std::optional<uint64_t> glibc_tunable(const LoaderConfig& config, std::string_view name) {
  std::optional<uint64_t> value;
  const std::string tunables = value_in(config.environment, "GLIBC_TUNABLES");
  for (const std::string_view setting : words(tunables, ":")) {
    if (cut(setting, "=").first == name) value = parse_number(cut(setting, "=").second);
  }
  return value;
}

StaticTls::StaticTls(const LoaderConfig& config, const std::vector<Segment>& at_start)
    : below_thread_pointer_(config.architecture->tls_below_thread_pointer),
      used_(control_block_size(*config.architecture)),
      alignment_(control_block_alignment(config)) {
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
  if (config.behaviours.rseq_in_static_tls) {
    used_ = end_after(used_, {.memory_size = 32, .alignment = 32});
  }

  uint64_t surplus = 1664;
  if (config.behaviours.caps_optional_static_tls) {
    optional_left_ = glibc_tunable(config, "glibc.rtld.optional_static_tls").value_or(512);
    surplus = surplus_without_optional(config) + optional_left_;
  }
  size_ = round_up(used_ + surplus, below_thread_pointer_ ? alignment_ : control_block_alignment(config));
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
