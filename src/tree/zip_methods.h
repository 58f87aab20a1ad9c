#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace hostfit {

constexpr uint16_t kZipDeflate = 8;

// Whether the bytes expand to exactly the size of `output`. Throws Error for a method that is not one of
// those that Python's zipfile reads: stored, deflate, bzip2, LZMA and zstd.
bool expand_zip_member(uint16_t method, std::string_view stored, std::span<char> output);

}  // namespace hostfit
