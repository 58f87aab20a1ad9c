// The payload of a v6 rpm, or of an older one with a file of over 4 GiB. It is a cpio whose headers hold
// nothing but the file's place in the rpm's own list.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tree/stream_archive.h"

namespace hostfit {

// A row of that list.
struct ListedFile {
  std::string name;
  uint64_t mode = 0;
  uint64_t size = 0;
  std::string link;
  std::pair<uint64_t, uint64_t> device_and_inode;  // equal for hard links, unless the inode is 0
  bool is_ghost = false;                           // listed, but not packed
};

// Plain or compressed. Both throw Error.
bool is_stripped_cpio(const Bytes& bytes);
// In the list's order. What it expands to is taken from `room`.
std::vector<ArchiveMember> read_stripped_cpio(const Bytes& bytes, std::span<const ListedFile> files,
                                              const Limits& limits, uint64_t& room);

}  // namespace hostfit
