// Who may do what with a file, by its owner and mode.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

namespace hostfit {

struct Permissions {
  uint32_t mode = 0;
  uint32_t owner = 0;
  uint32_t group = 0;
  uint32_t modified = 0;  // in seconds, as byte code records it
};

// The values are those of a mode's bits.
enum class Access : uint32_t { kExecute = 1, kWrite = 2, kRead = 4 };

struct User {
  uint32_t id = 0;
  uint32_t group = 0;
  std::vector<uint32_t> other_groups;

  bool is_root() const { return id == 0; }
  // Root may do all but run a file that nobody may run.
  bool may(Access access, const Permissions& file, bool is_folder) const {
    if (is_root()) return access != Access::kExecute || is_folder || (file.mode & 0111) != 0;
    const int shift = file.owner == id                                            ? 6
                      : file.group == group || contains(other_groups, file.group) ? 3
                                                                                  : 0;
    return (file.mode >> shift & static_cast<uint32_t>(access)) != 0;
  }
  bool operator==(const User&) const = default;
};

}  // namespace hostfit
