// Entries as root makes them, with the usual umask.
#pragma once

#include "tree/file_tree.h"

namespace hostfit {

inline Entry made_folder() {
  return {.kind = Entry::Kind::kFolder, .permissions = Permissions{.mode = 0755}};
}

inline Entry made_file(std::string text) {
  return {Entry::Kind::kFile, file_of_bytes(Bytes(std::move(text))), "", Permissions{.mode = 0644}};
}

}  // namespace hostfit
