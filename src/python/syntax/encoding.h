#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hostfit::python {

// The source in UTF-8, when its coding line (PEP 263) names another encoding that the C library knows.
std::optional<std::string> decode_declared_encoding(std::string_view source);

}  // namespace hostfit::python
