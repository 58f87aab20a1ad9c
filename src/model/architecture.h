#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hostfit {

enum class Libc { kGlibc, kMusl };

enum class RelocationKind {
  kPlain,
  kGlibcOnly,
  kJumpSlot,
  kCopy,
  kStaticTls,  // initial-exec
  kTlsDescriptor,
  kDynamicTls,
  kIndirect,  // IRELATIVE
  kUnknown,
};

// A row of data/architectures.tsv.
struct Architecture {
  std::string name;  // as in wheel tags
  uint16_t machine = 0;
  bool is_64_bit = false;
  bool big_endian = false;
  std::string triplet;
  std::string glibc_loader;
  std::string musl_name;
  std::vector<uint32_t> cache_flags;
  bool stack_executable_by_default = false;
  bool tls_below_thread_pointer = false;
  std::vector<std::pair<uint32_t, RelocationKind>> relocations;
  bool all_relocations_known = false;

  RelocationKind relocation_kind(uint32_t type) const;
  std::string loader_path(Libc libc) const;
  // The largest page size of kernels in common use.
  uint64_t largest_page() const;
};

const std::vector<Architecture>& architectures();
// Null when there is none. Names such as amd64 and arm64 are understood too.
const Architecture* find_architecture(std::string_view name);
const Architecture* find_architecture(uint16_t machine, bool is_64_bit, bool big_endian);

inline std::string_view name_of(Libc libc) { return libc == Libc::kMusl ? "musl" : "glibc"; }

}  // namespace hostfit
