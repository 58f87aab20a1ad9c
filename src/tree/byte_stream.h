#pragma once

#include <memory>

#include "base/bytes.h"
#include "hostfit/limits.h"

namespace hostfit {

// Bytes that are read from front to back, and decompressed on the way if need be. All throws Error.
class ByteStream {
 public:
  // Knows gzip and zstd by their first bytes, and takes anything else as it is.
  static std::unique_ptr<ByteStream> open(const Bytes& bytes, const Limits& limits);
  virtual ~ByteStream() = default;

  // The next `size` bytes, to keep.
  virtual Bytes take(uint64_t size) = 0;
  // Fills `buffer` as far as the stream goes, and gives the count.
  virtual size_t read(std::span<char> buffer) = 0;
};

// "gzip", "zstd", "xz", "bzip2", or empty.
std::string_view compression_of(std::string_view bytes);

}  // namespace hostfit
