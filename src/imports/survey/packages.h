// The top-level packages of the inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deploy/deployment.h"

namespace hostfit {

// What one `import` names: a package or a lone module. Namespace packages are looked through.
struct Package {
  std::string module;
  std::string path;  // its folder or file, in the simulated machine
  const Distribution* owner = nullptr;
  std::vector<const InstalledFile*> native_files;  // with its distribution's that lie in no package
  bool is_projects_own = false;  // at the top of a project that is checked, whatever its name
};

struct Packages {
  // Those that a user would import: the ones with native files, and each distribution's main ones.
  std::vector<Package> importable;
  std::vector<const InstalledFile*> loose_files;  // of no package
};

Packages find_packages(const Deployment& deployment);

// "libfoo-1a2b.so.3" is called "foo" in code that builds its name.
std::string_view library_word(std::string_view path);
bool is_identifier(std::string_view name);
// Shipped, but not what users import.
bool is_scaffolding(std::string_view name);
// No part of the name starts with an underscore.
bool is_public_module(std::string_view module);

// The files at or below a path that are named like shared objects, whatever they hold. Nothing past a bound,
// as through a loop of links.
std::optional<Strings> shared_objects_below(const FileSystem& files, std::string_view path);

// The libraries and extension modules in a package's folder and in the one that auditwheel makes beside it.
// It is much faster than looking at every file of an environment.
std::vector<InstalledFile> loadable_files_of(const Deployment& deployment, std::string_view site,
                                             const std::string& folder);

}  // namespace hostfit
