#include "base/sha256.h"

#include <nettle/sha2.h>

namespace hostfit {

// Not LLVM's: version 14 gives a wrong digest from 512 MiB on.
std::string sha256_of(std::string_view bytes) {
  sha256_ctx hasher{};
  sha256_init(&hasher);
  sha256_update(&hasher, bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  sha256_digest(&hasher, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
  return digest;
}

}  // namespace hostfit
