#pragma once

#include <memory>

#include "base/bytes.h"

namespace hostfit {

// Compressed bytes, which are decompressed from front to back. All throws Error.
class ByteStream {
 public:
  // Null for bytes that are not compressed.
  static std::unique_ptr<ByteStream> open(const Bytes& bytes);
  virtual ~ByteStream() = default;

  // Gives how many bytes it put into `buffer`; 0 at the end.
  virtual size_t read(std::span<char> buffer) = 0;
};

bool is_compressed(std::string_view bytes);

}  // namespace hostfit
