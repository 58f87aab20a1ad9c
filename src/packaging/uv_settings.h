// uv's settings, cut down to those that say where packages come from and which releases are taken. The others
// can name a program to run or a file to write.
#pragma once

#include "packaging/pyproject.h"

namespace hostfit {

struct UvSettings {
  std::string text;  // a uv.toml
  Strings indexes;   // with the logins that uv would find for them
  Strings insecure_hosts;
  // The projects of which `uv sync` takes no wheel, or no source. "*" is all.
  Strings no_binary;
  Strings no_build;
};

// The system's, the user's and those that uv would find from `folder`, or else has in `script`. Throws Error.
UvSettings read_uv_settings(const std::string& folder, const PyProject* script = nullptr);

struct ProjectCopy {
  std::string text;
  Strings folders;  // of the local projects that it depends on
};
// A pyproject.toml from which uv can resolve, and that has nothing else. It is to lie at `mirror` followed by
// its own path, as are the local projects that it names. `members` makes it the root of a workspace, and
// `overrides` go with its own.
ProjectCopy copy_for_uv(const PyProject& project, const std::string& mirror,
                        const std::optional<Strings>& members, const Strings& overrides);

}  // namespace hostfit
