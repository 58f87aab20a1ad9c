// A project's own modules, as an editable install or a start from its folder would find them. It is never
// built.
#pragma once

#include "artifact/input.h"
#include "packaging/pyproject.h"

namespace hostfit {

struct OwnCode {
  std::vector<InputPointer> inputs;
  Strings modules;  // their paths
  Strings others;   // beside them, which count only as far as those import them
  std::string name;
  bool is_guessed = false;  // several, that no setting names and that are not in src
  bool needs_compiling = false;
};

// `metadata` is null for a folder that has only requirements. One that is only depended on is not started.
OwnCode read_own_code(const std::string& folder, const PyProject* metadata, bool is_started,
                      Session& session);

// What the build of the project at `top` puts into its wheel.
struct PackedCode {
  Strings modules;  // their paths in the tree
  bool needs_compiling = false;
};
PackedCode packed_code(const FileTree& tree, const std::string& top, PyProject metadata);

}  // namespace hostfit
