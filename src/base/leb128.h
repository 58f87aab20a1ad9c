#pragma once

#include <llvm/Support/LEB128.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace hostfit {

constexpr size_t kLongestLeb128 = 10;

// Takes a number off the front of untrusted bytes. Nothing when it is cut short or has over 64 bits.
inline std::optional<uint64_t> take_leb128(std::string_view& bytes, bool is_signed = false) {
  const auto* start = reinterpret_cast<const uint8_t*>(bytes.data());
  // LLVM would follow padding without end, and shift by more than a word has.
  const uint8_t* end = start + std::min(bytes.size(), kLongestLeb128);
  unsigned length = 0;
  const char* error = nullptr;
  const uint64_t number = is_signed ? static_cast<uint64_t>(llvm::decodeSLEB128(start, &length, end, &error))
                                    : llvm::decodeULEB128(start, &length, end, &error);
  if (error != nullptr) return std::nullopt;
  bytes.remove_prefix(length);
  return number;
}

}  // namespace hostfit
