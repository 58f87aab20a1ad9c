// The systems that a floor is tried on. The C and the C++ runtime are varied apart, or an old one of the
// second would hide what the first is needed for.
#pragma once

#include <vector>

#include "target/releases.h"
#include "target/target.h"

namespace hostfit {

using ReleaseLadder = std::vector<const Release*>;

// Oldest first, one release for each version. Empty when the architecture has no table.
ReleaseLadder libc_ladder(const Architecture& architecture, Libc libc);
ReleaseLadder cpp_runtime_ladder(const Architecture& architecture);
std::string_view glibcxx_of(const Release& release);

// The C library of one release with the libstdc++ of another, or else the newest. Its libgcc_s and zlib are
// the newest.
Target mixed_system(const Release& of_libc, const Release* of_cpp_runtime);

}  // namespace hostfit
