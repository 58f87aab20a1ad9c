// What a pyproject.toml, or a script's inline metadata, says without anything being built.
#pragma once

#include "packaging/requirements_file.h"

namespace hostfit {

struct PyProject {
  using Lines = std::vector<RequiredLine>;

  std::string path;
  std::string folder;  // absolute
  std::string text;    // TOML, with a script's metadata as its [project]

  std::string name;  // normalised; empty for a file that only has the settings of tools
  std::string version;
  std::string requires_python;
  Lines dependencies;
  std::map<std::string, Lines> extras;
  std::map<std::string, Lines> groups;
  Strings dependency_files;               // that its build would read its dependencies from
  bool has_unknown_dependencies = false;  // which only its build can tell
  std::vector<IndexOption> indexes;       // Poetry's or PDM's, with their logins

  bool has_uv_settings = false;
  bool has_uv_sources = false;
  bool takes_all_groups = false;  // by default
  bool names_default_groups = false;
  Strings default_groups;
  Strings optional_groups;  // that Poetry takes only when asked
  Strings members;          // patterns of its workspace's folders
  Strings excluded_members;

  bool is_package = false;  // an installer builds it, and does not only install what it needs
  bool has_build_system = false;
  std::string build_backend;       // empty when it names none
  Strings read_by_build;           // its readme and licence files, without which it is not built
  Strings listed_packages;         // if setuptools is to take these alone, and none below them
  Strings found_packages;          // patterns, if setuptools is to search for them
  bool has_own_file_list = false;  // of what goes into its wheel
  bool has_build_steps = false;    // which may write modules
  bool builds_native_code = false;
  Strings code_folders;  // where its build is told to look for modules
  Strings modules;       // paths of those that its build is told to take, below the folder or a code folder
  std::map<std::string, std::string> scripts;  // its commands, each with its MODULE:FUNCTION
};

// Throws Error.
PyProject read_pyproject(const std::string& path, std::string text);
// Nothing when the folder has none.
std::optional<PyProject> pyproject_in(const std::string& folder);
// Nothing unless the text has a `# /// script` block (PEP 723).
std::optional<PyProject> read_script_metadata(const std::string& path, std::string_view text);

// The folders of its workspace's other projects.
Strings workspace_members(const PyProject& root);

}  // namespace hostfit
