// The files that a build may copy: a folder, less what its .dockerignore leaves out.
#pragma once

#include "tree/file_tree.h"

namespace hostfit::dockerfile {

class IgnoreRules {
 public:
  // Throws Error when there are too many.
  explicit IgnoreRules(std::string_view text);
  IgnoreRules() = default;

  // The line that leaves out the path, or a folder above it. Zero when none does.
  int line_against(std::string_view path) const;
  // Whether an exception could bring back something below the folder.
  bool may_spare_below(std::string_view folder) const;

 private:
  struct Rule {
    Strings parts;
    bool is_exception = false;
    int line = 0;
  };

  std::vector<Rule> rules_;
};

TreePointer without_ignored(TreePointer tree, IgnoreRules rules);

}  // namespace hostfit::dockerfile
