// Tar, ar and cpio archives, plain or compressed. Nothing is ever written under a member's name.
#pragma once

#include <string>
#include <vector>

#include "tree/file_tree.h"

namespace hostfit {

struct ArchiveMember {
  std::string name;  // normal and relative; empty for the top
  Entry entry;
  std::string same_as;  // for a hard link: the name of the file, which came earlier
};

// A member's name and a member that is a link, from what an archive says. These throw Error.
std::string contained_name(std::string_view name);
Entry link_entry(std::string_view name, std::string_view destination);

// By the first bytes: a tar archive, or something compressed that may be one.
bool may_be_tar(std::string_view bytes);
// In the archive's order. What it expands to is taken from `room`, which archives inside another share.
// Throws Error when it is cut or damaged, or a name leads out of it.
std::vector<ArchiveMember> read_archive(const Bytes& bytes, const Limits& limits, uint64_t& room);
std::vector<ArchiveMember> read_archive(const Bytes& bytes, const Limits& limits);

}  // namespace hostfit
