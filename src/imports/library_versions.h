// The versions of the libraries behind Python's own modules, which packages test at import.
#pragma once

#include <string>
#include <string_view>

namespace hostfit {

// "3.40.1". Empty when the library's bytes do not show exactly one.
std::string sqlite_version_in(std::string_view library);

// "OpenSSL 1.1.1w  11 Sep 2023". Empty when libcrypto's bytes do not show it.
std::string openssl_version_in(std::string_view library);

}  // namespace hostfit
