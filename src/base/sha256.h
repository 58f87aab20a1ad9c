#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// The 32 bytes of the digest.
std::string sha256_of(std::string_view bytes);

}  // namespace hostfit
