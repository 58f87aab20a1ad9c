// Tar archives, plain or compressed. Written here because the libraries hide where a member's bytes lie, and
// a plain archive of gigabytes should only be mapped. Nothing is ever written under a member's name.
#pragma once

#include <string>
#include <vector>

#include "tree/file_tree.h"

namespace hostfit {

struct TarMember {
  std::string name;  // normal and relative; empty for the top
  Entry entry;
  std::string same_as;  // for a hard link: the name of the file, which came earlier
};

// By the first bytes: a tar archive, or something compressed that may be one.
bool may_be_tar(std::string_view bytes);
// In the archive's order. Throws Error when it is cut or damaged, or a name leads out of it.
std::vector<TarMember> read_tar(const Bytes& archive, const Limits& limits);

}  // namespace hostfit
