#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <set>
#include "artifact/artifact.h"
#include "base/lazy.h"
#include "deploy/python_choice.h"
#include "model/path_display.h"
#include "packaging/dependencies.h"
#include "packaging/path_conflicts.h"
#include "packaging/record_index.h"
#include "target/target.h"

namespace hostfit {

struct InstalledFile {
  NativeFile::Kind kind;
  std::string path;  // in the simulated machine
  FactsPointer facts;
  std::string module;  // an extension's dotted name
  const Input* input;

  bool is_extension() const { return kind == NativeFile::Kind::kExtension; }
};

// "pkg.core" for "pkg/core.abi3.so".
std::string dotted_name(std::string_view path_in_site);

// An artifact put onto a target: one simulated machine.
//
// Wheels are laid over the site-packages of the environment that was given or named, or else of an imaginary
// prefix. Files and folders of this machine appear under a mount of their own, so that $ORIGIN resolves where
// they lie and absolute paths resolve in the target. PathDisplay takes those made-up folders out of any text.
class Deployment {
 public:
  // The artifact and the session must outlive it. Throws Error.
  Deployment(const Artifact& artifact, const Target& target, bool ignore_tags, Session& session);
  Deployment(const Deployment&) = delete;

  Session& session() const { return session_; }
  const Artifact& artifact() const { return artifact_; }
  const Target& target() const { return target_; }
  const FileSystem& files() const { return files_; }
  const SystemRelease& system() const { return system_; }
  bool ignores_tags() const { return ignore_tags_; }
  const Strings& assumptions() const { return assumptions_; }

  // Nothing when no Python is involved.
  const std::optional<PythonChoice>& python() const { return python_; }
  // That of a command, or the script that was given.
  const std::optional<PythonProgram>& program() const { return program_; }
  const std::string& prefix() const { return prefix_; }
  // Empty unless the interpreter is conda's.
  const std::string& conda_prefix() const { return conda_prefix_; }
  // The folders from which packages are imported, whatever puts them on sys.path.
  const Strings& site_packages() const { return site_packages_; }
  // Those of them that only a .pth file or a finder leads to.
  const Strings& linked_folders() const { return linked_folders_; }
  // Not so in a layer that has a folder for each Python.
  bool is_on_path(const Input& input, const std::string& site) const;
  // The interpreter's own prefix, which holds the standard library. Empty for one that is assumed.
  const std::string& python_home() const { return python_home_; }
  // The dependencies of packages of the system, or of conda, that were neither given nor found installed.
  const Strings& unsupplied_packages() const { return unsupplied_packages_; }
  // All that is installed: the artifact's distributions, then those of an interpreter named by its path.
  const std::vector<const Distribution*>& distributions() const { return distributions_; }
  const std::vector<UnmetRequirement>& unmet_requirements() const { return unmet_; }
  // Any thread may ask.
  const std::vector<PathConflict>& path_conflicts() const { return path_conflicts_(); }

  // The loader of the interpreter, or else of the target's own programs. Throws Error when there is none.
  const LoaderConfig& loader() const;
  bool has_loader() const { return main_loader_ != nullptr || find_main_loader() != nullptr; }
  // Null when the target has no such file.
  const LoaderConfig* loader_at(const std::string& path) const;

  // Where the libcuda lies that --gpu and --driver imply. Empty when none was needed.
  const std::string& driver_stand_in() const { return driver_stand_in_; }

  // Where a path of the mount's tree is in the simulated machine.
  std::string path_of(const Mount& mount, std::string_view path) const;
  // Walks all inputs on first use. Those that node or the JVM loads are left out.
  const std::vector<InstalledFile>& native_files() const;
  bool has_walked_inputs() const { return native_files_.has_value(); }
  // Whether a file came with the inputs, and is not the target's own.
  bool is_under_test(const std::string& path) const;
  // Whether a path lies in one of the made-up folders, and so means the same whatever the target.
  bool is_off_target(std::string_view path) const;
  // The distribution that installed a file, or null.
  const Distribution* owner_of(const std::string& path) const;
  // The files that a RECORD lists, that are named like extension modules, and that are gone. Below their
  // site.
  const Strings& lost_extensions() const;
  const PathDisplay& path_display() const { return path_display_; }
  const RecordIndex& records() const;

 private:
  void mount_inputs();
  void add_sites(bool of_projects);
  void note_what_is_under_test();
  void install_wheels();
  void mount_into_site(bool of_conda);
  void find_unmet_requirements();
  std::vector<PathConflict> find_own_conflicts() const;
  void mount_driver_stand_ins();
  const LoaderConfig* find_main_loader() const;

  Session& session_;
  const Artifact& artifact_;
  Target target_;
  bool ignore_tags_;
  FileSystem files_;
  SystemRelease system_;
  Strings assumptions_;
  std::optional<PythonChoice> python_;
  std::optional<PythonProgram> program_;
  std::string prefix_;
  std::string conda_prefix_;
  std::string wheel_site_;
  std::string driver_stand_in_;
  Strings site_packages_;
  Strings linked_folders_;
  Strings tested_folders_;
  std::set<std::string> tested_stems_;                                    // of editable installs' modules
  std::multimap<std::string, const Input*, std::less<>> wheels_by_name_;  // at the top of their site
  std::string python_home_;
  Strings unsupplied_packages_;
  std::set<const File*> files_over_root_;
  PathDisplay path_display_;
  std::vector<Distribution> preinstalled_;
  std::vector<const Distribution*> distributions_;
  std::vector<UnmetRequirement> unmet_;
  Lazy<std::vector<PathConflict>> path_conflicts_{[this] { return find_own_conflicts(); }};

  mutable std::map<std::string, std::optional<LoaderConfig>> loaders_;
  mutable const LoaderConfig* main_loader_ = nullptr;
  mutable std::optional<std::vector<InstalledFile>> native_files_;
  mutable std::optional<Strings> lost_extensions_;
  mutable std::optional<RecordIndex> records_;
};

}  // namespace hostfit
