#include "imports/byte_code.h"

#include <fmt/format.h>

#include "base/path.h"

namespace hostfit {

// PEP 552: a magic number, flags, and then the source's time unless the flags say that it is a hash.
bool has_fresh_byte_code(const std::string& source, const Deployment& deployment) {
  constexpr uint32_t kUncheckedHash = 1;
  const FileSystem& files = deployment.files();
  const std::string path =
      fmt::format("{}/__pycache__/{}.cpython-3{}.pyc", parent_path(source), cut(base_name(source), ".").first,
                  deployment.python()->interpreter.version.minor);
  const Resolved found = files.resolve(source);
  const std::optional<Bytes> code = files.open(path).is_file() ? files.read(path) : std::nullopt;
  if (!code || code->size() < 16 || !found.entry.permissions) return false;
  const ByteReader header(code->view(), "the byte code");
  return header.u32(4) == kUncheckedHash ||
         (header.u32(4) == 0 && header.u32(8) == found.entry.permissions->modified);
}

}  // namespace hostfit
