// What lies in a folder of libraries, going by names.
#pragma once

#include <array>
#include <string_view>

#include "base/text.h"

namespace hostfit {

inline bool is_library_name(std::string_view name) { return name.ends_with(".so") || has_text(name, ".so."); }

// A subfolder that glibc tries first on some CPUs.
inline bool is_cpu_variant_folder(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"glibc-hwcaps", "tls", "x86_64", "aarch64", "haswell", "avx512_1", "xeon_phi"});
  return contains(kNames, name);
}

}  // namespace hostfit
