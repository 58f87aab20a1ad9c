#include "packaging/hashes.h"

#include <llvm/ADT/StringExtras.h>
#include <nettle/nettle-meta.h>

#include <set>

#include "base/bytes.h"
#include "base/error.h"

namespace hostfit {

std::optional<FileHash> parse_hash(std::string_view text) {
  const auto [algorithm, digest] = cut(text, has_text(text, ":") ? ":" : "=");
  FileHash hash{lower_case(algorithm), lower_case(digest)};
  const nettle_hash* method = nettle_lookup_hash(hash.algorithm.c_str());
  if (method == nullptr) return std::nullopt;
  if (hash.digest.size() != size_t{2} * method->digest_size ||
      !std::ranges::all_of(hash.digest, llvm::isHexDigit))
    fail("a {} hash has {} hexadecimal digits, and this one has not", hash.algorithm,
         2 * method->digest_size);
  return hash;
}

FileHash hash_of(std::string_view bytes, const std::string& algorithm) {
  const nettle_hash& method = *nettle_lookup_hash(algorithm.c_str());
  std::vector<uint64_t> state(method.context_size / sizeof(uint64_t) + 1);
  std::vector<uint8_t> digest(method.digest_size);
  method.init(state.data());
  method.update(state.data(), bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
  method.digest(state.data(), digest.size(), digest.data());
  return {algorithm, llvm::toHex(digest, true)};
}

std::string digest_in(const FileHashes& hashes, std::string_view algorithm) {
  const auto found = std::ranges::find(hashes, algorithm, &FileHash::algorithm);
  return found == hashes.end() ? "" : found->digest;
}

void verify_hashes(std::string_view name, std::string_view bytes, const FileHashes& hashes) {
  for (const FileHash& wanted : hashes) {
    const FileHash found = hash_of(bytes, wanted.algorithm);
    if (found != wanted) {
      fail("{} has the {} hash {}, and {} is expected", name,
           replace_all(replace_all(wanted.algorithm, "sha", "SHA-"), "md", "MD"), found.digest,
           wanted.digest);
    }
  }
}

void verify_one_of(std::string_view name, const std::string& path, const FileHashes& hashes) {
  std::set<std::string> tried;
  for (const FileHash& each : hashes) {
    if (tried.insert(each.algorithm).second &&
        contains(hashes, hash_of(Bytes::of_file(path).view(), each.algorithm)))
      return;
  }
  if (!hashes.empty()) fail("{} has none of the hashes that the requirements give for it", name);
}

}  // namespace hostfit
