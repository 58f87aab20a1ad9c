// A conda environment before it is installed: environment.yml, an explicit lock, conda-lock.yml or pixi.lock.
#pragma once

#include <map>

#include "model/architecture.h"
#include "packaging/locked_package.h"

namespace hostfit {

struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  LockedFile file;        // without a name, it is to be built from source
  Strings virtual_needs;  // "__glibc >=2.28,<3.0.a0"
};

// What a lock holds for one group on one platform.
struct CondaLockPart {
  std::string group;      // a pixi environment, or a category of conda-lock
  std::string subdir;     // "linux-64". Empty when any will do
  Strings virtual_needs;  // that tell it from pixi's other platforms of that subdir
  std::vector<CondaPackage> packages;
  std::vector<LockedPackage> wheels;
};

struct CondaEnvironment {
  enum class Kind { kSpecs, kExplicitLock, kCondaLock, kPixiLock };

  Kind kind = Kind::kSpecs;
  // Of environment.yml.
  Strings specs;
  Strings channels;
  bool has_default_channels = true;              // those of the user's configuration, after its own
  Strings pip_lines;                             // as in a requirements file beside it
  std::map<std::string, std::string> variables;  // that activating it sets
  // Of a lock. Those of other systems than Linux are empty.
  std::vector<CondaLockPart> parts;

  Strings secrets;  // what the variables in its URLs stood for

  // The pixi environments or conda-lock categories that --group may name.
  Strings groups() const;
  // Null unless it is locked for just one of Linux's.
  const Architecture* only_architecture() const;
};

// "numpy", of "conda-forge::NumPy >=2".
std::string name_in_conda_spec(std::string_view spec);

// Known by its content: nothing for any other text. Throws Error for a damaged one.
std::optional<CondaEnvironment> read_conda_environment(const std::string& path, std::string_view text);

}  // namespace hostfit
