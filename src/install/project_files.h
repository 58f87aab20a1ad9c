// The files of a folder that say what to install, by their usual names.
#pragma once

#include <map>

#include "install/project.h"

namespace hostfit {

struct ProjectFiles {
  struct LockFile {
    std::string path;
    std::optional<InstallerKind> only_for;
    bool is_standard = false;

    bool suits(InstallerKind installer) const { return is_standard || only_for == installer; }
  };

  // The likeliest to be used first.
  std::vector<LockFile> locks;
  Strings conda;
  std::string requirements;
  std::map<std::string, std::string> groups;  // requirements-dev.txt is the group dev
  Strings built;                              // wheels, and the folders of them that a build leaves
  std::string setup;                          // the setup.py or setup.cfg that lists what it needs
  bool holds_packages = false;                // wheels or the like, directly in it

  // But for the groups.
  Strings all() const;
};

ProjectFiles find_project_files(const std::string& folder);
// An environment, or a folder that packages were installed into. It may hold their requirements too.
bool is_installed_folder(const std::string& folder);
bool is_local_file(const std::string& path);
// "3.12" or "3.12.3" from a .python-version. Empty for anything but a release of CPython.
std::string python_named_in(std::string_view text);
// The releases of which a folder of wheels has only the source, as `pip download` leaves it.
std::vector<LockedPackage> sources_without_wheels(const std::string& folder);

}  // namespace hostfit
