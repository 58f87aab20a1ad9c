#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hostfit {

bool is_utf8(std::string_view text);
// Nothing when the C library does not know the encoding, or the text is not in it.
std::optional<std::string> to_utf8(std::string_view text, const std::string& encoding);
// In UTF-8 too. Windows PowerShell writes UTF-16 when output is redirected.
std::string without_byte_order_mark(std::string_view text);
// A text file of this machine, in UTF-8. Throws Error.
std::string read_text_file(const std::string& path);

}  // namespace hostfit
