#include "base/sha256.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SHA256.h>

namespace hostfit {

std::string sha256_of(std::string_view bytes) {
  llvm::SHA256 hasher;
  // In pieces, since LLVM 14 counts the bytes of one call in 32 bits.
  for (size_t at = 0; at < bytes.size(); at += size_t{1} << 24)
    hasher.update(llvm::StringRef(bytes.substr(at, size_t{1} << 24)));
  const auto digest = hasher.final();
  return {digest.begin(), digest.end()};
}

}  // namespace hostfit
