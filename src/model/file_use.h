#pragma once

#include <compare>
#include <string>

namespace hostfit {

enum class FileUse { kRead, kWrite, kMakeFolder, kMakeFolders };

// Why the kernel would refuse one.
struct Denial {
  int error = 0;         // EACCES or EROFS; zero when it is not known to refuse
  std::string path;      // that the error names
  std::string obstacle;  // the file or folder whose mode forbids it

  auto operator<=>(const Denial&) const = default;
};

}  // namespace hostfit
