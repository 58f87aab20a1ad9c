// The index of a zip archive. Written here because the libraries hide where a member's bytes lie, and
// inflating straight from the mapped archive, on all cores, needs that.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hostfit/limits.h"

namespace hostfit {

struct ZipRecord {
  std::string name;
  uint64_t data_offset = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint32_t crc = 0;
  uint16_t method = 0;
  bool is_symlink = false;
};

// Throws Error for an archive that is cut short, encrypted, or whose members overlap.
std::vector<ZipRecord> read_zip_directory(std::string_view archive, const Limits& limits);

}  // namespace hostfit
