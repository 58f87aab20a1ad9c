#pragma once

#include "base/text.h"

namespace hostfit {

// Where a deployment puts the files of this machine, and the prefix that it makes up for wheels.
constexpr std::string_view kLocalMount = "/<here>";
constexpr std::string_view kImaginaryPrefix = "/<prefix>";

// How the paths of a simulated machine are shown: without the folders that were made up for it.
struct PathDisplay {
  Strings hidden_folders;  // what lies below these is shown relative to them

  // For a path, or a sentence with paths in it.
  std::string show(std::string text) const;
};

}  // namespace hostfit
