// What a file does to its process when it is loaded, as far as fixed byte patterns show it.
#pragma once

#include <string_view>

namespace hostfit {

// Whether a constructor is the compiler's crtfastmath, which turns on flush-to-zero for the whole thread.
// Linking a shared object with -ffast-math or -Ofast added it before GCC 13. x86-64 and AArch64.
bool sets_fast_math(std::string_view bytes);

// Whether it holds Red Hat's OpenSSL 1, whose constructor tests the file's own checksum in FIPS mode, and
// aborts when that fails.
bool has_fips_self_test(std::string_view bytes);

}  // namespace hostfit
