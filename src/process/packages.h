// The top-level packages of the inputs, and which of their sources mention a name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "process/deployment.h"

namespace hostfit {

// What one `import` names: a package or a lone module. Namespace packages are looked through.
struct Package {
  std::string module;
  std::string path;  // its folder or file, in the simulated machine
  const Distribution* owner = nullptr;
  std::vector<const InstalledFile*> native_files;  // with its distribution's that lie in no package
};

struct Packages {
  // Those that a user would import: the ones with native files, and each distribution's main ones.
  std::vector<Package> importable;
  std::vector<const InstalledFile*> loose_files;  // of no package
};

Packages find_packages(const Deployment& deployment);

// No part of the name starts with an underscore.
bool is_public_module(std::string_view module);

// A package's Python sources, less its tests. They are read on first use.
class SourceIndex {
 public:
  SourceIndex(const FileSystem& files, const Package& package) : files_(files), package_(package) {}

  // The modules that may import one called `name`, the nearest to `near` first.
  Strings importers_of(std::string_view name, std::string_view near);
  // The modules that hold the text anywhere.
  Strings holders_of(std::string_view text, std::string_view near);

 private:
  struct Source {
    std::string module;
    Bytes text;
  };

  void read_folder(const std::string& folder, const std::string& module, int depth);
  Strings modules_where(std::string_view near, const std::function<bool(std::string_view text)>& matches);

  const FileSystem& files_;
  const Package& package_;
  std::optional<std::vector<Source>> sources_;
};

}  // namespace hostfit
