// Lock files: what they say to install, before any platform is known.
#pragma once

#include <functional>

#include "packaging/locked_package.h"
#include "packaging/requirements_file.h"

namespace hostfit {

// The optional parts of a project, by their normalised names.
struct OptionalParts {
  Strings extras;
  Strings groups;
};

struct Lock {
  std::string tool;  // whose rules it follows: "uv", "Poetry", "PDM", "Pipenv"; empty for pylock.toml
  std::string requires_python;
  Strings environments;  // markers, of which one must hold
  OptionalParts offered;
  Strings default_groups;
  // Those that its installer takes there. Throws Error for parts that do not go together.
  std::function<std::vector<LockedPackage>(const MarkerValues&, const OptionalParts&)> packages_for;
  // Of a lock that names no files, and so still needs an installer to choose them.
  std::function<std::vector<RequirementSet>(const OptionalParts&)> requirements_for;
  // An older format does not say what is needed where. It only pins what the project's requirements bring.
  bool only_pins = false;
};

// pylock.toml, uv.lock, poetry.lock, pdm.lock or Pipfile.lock, by its content; nothing for other text.
// Relative paths start at `folder`. `member` is the folder of the workspace's project that is installed, if
// that is not the root. Throws Error for a damaged one.
std::optional<Lock> read_lock(std::string_view text, const std::string& folder,
                              const std::string& member = "");

}  // namespace hostfit
