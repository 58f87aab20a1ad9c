#pragma once

#include <vector>

#include "tree/file_tree.h"

namespace hostfit {

// One tree of many, whose folders merge. Of two files, the later tree's counts. A lookup asks only the trees
// that have the path's first name, so a thousand wheels cost no more than a few.
TreePointer stacked_trees(const std::vector<TreePointer>& trees);

}  // namespace hostfit
