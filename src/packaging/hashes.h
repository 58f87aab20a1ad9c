// The hashes that locks and requirements give for files.
#pragma once

#include "base/text.h"

namespace hostfit {

struct FileHash {
  std::string algorithm;  // "sha256", "sha512", "md5"
  std::string digest;     // hexadecimal, in lower case

  std::string text() const { return algorithm + ":" + digest; }
  auto operator<=>(const FileHash&) const = default;
};
using FileHashes = std::vector<FileHash>;

// "sha256:AB12" or "sha256=ab12". Nothing for an algorithm that cannot be computed here. Throws Error for a
// digest that is not one of its algorithm.
std::optional<FileHash> parse_hash(std::string_view text);
FileHash hash_of(std::string_view bytes, const std::string& algorithm = "sha256");
// Empty when there is none of that algorithm.
std::string digest_in(const FileHashes& hashes, std::string_view algorithm = "sha256");
// Throws Error, naming the file, unless the bytes have every one of the hashes.
void verify_hashes(std::string_view name, std::string_view bytes, const FileHashes& hashes);
// The same for a file that need have only one of them, if there are any.
void verify_one_of(std::string_view name, const std::string& path, const FileHashes& hashes);

}  // namespace hostfit
