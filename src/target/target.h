#pragma once

#include <optional>
#include <set>
#include <string>

#include "gpu_facts/gpu_host.h"
#include "hostfit/hostfit.h"
#include "model/cpu.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

namespace builder {
struct Build;
}
class Profile;
struct Release;

// All that a check learns of a machine other than from its files. Memos compare it whole, so a fact that
// belongs here cannot be left out of their keys.
struct TargetFacts {
  Environment environment;
  std::set<std::string> given_variables;   // those that the user set; the others may hold secrets
  std::set<std::string> secret_variables;  // that a script has made from those
  Environment unknown_variables;           // each with the line that computes it
  std::string working_folder = "/";
  User user;                  // who runs it
  bool is_read_only = false;  // but for `volumes`
  Strings volumes;            // that are mounted when it runs, and that the user may write
  FileChanges changes;
  std::string earlier_program;  // of the same start, which may have made any file
  std::optional<Cpu> cpu;
  std::optional<uint64_t> page_size;
  std::string kernel;
  bool is_in_fips_mode = false;
  GpuHost gpu;
  std::string python;  // --python
  MountPermissions may_execute;
  Strings assumptions;
  bool lists_all_libraries = false;  // though it is built in
  Strings supposed_libraries;        // patterns of sonames that are taken to be installed, and to be whole

  // Whether a report may show the value of a variable, and so whether simulated code may see it.
  bool may_show(const std::string& variable) const;
  bool operator==(const TargetFacts&) const = default;
};

// What an image runs when it is given no command.
struct OwnStart {
  Strings command;             // empty when it has none
  size_t entrypoint_size = 0;  // how many of those words are its Entrypoint
  std::string user;            // as it is written
  std::string absent_user;     // its User, if it has no such account
  std::string architecture;    // that it declares
  std::string variant;         // of that: "v3"
  std::string unknown_folder;  // why its working folder is not known, if it is not
  bool sets_home = false;
  Strings shell;     // of an image that is built on it, if not /bin/sh
  Strings triggers;  // its ONBUILD instructions
};

// A machine to deploy on: its files, and the few things that files do not tell. Its loaders and Pythons are
// found in the files when they are wanted, in the same way for every kind of target.
struct Target : TargetFacts {
  enum class Kind { kHost, kRoot, kImage, kProfile, kBuiltIn };

  std::string name;
  TreePointer files;
  std::string local_path;  // where its root lies on this machine, if it does
  Kind kind = Kind::kRoot;
  const Release* release = nullptr;        // of a built-in target
  std::shared_ptr<const Profile> profile;  // that it was read from
  OwnStart start;
  std::shared_ptr<const builder::Build> build;  // of an image that a Dockerfile describes

  const TargetFacts& facts() const { return *this; }
};

// "host", "root", "image", "profile" or "built-in".
std::string name_of(Target::Kind kind);
// Throws Error.
void apply_overrides(const TargetOverrides& overrides, Target& target);

// From /etc/os-release.
struct SystemRelease {
  std::string pretty_name;
  std::string id;
  std::string version;
  Strings families;  // the id, then those that it is like
};
SystemRelease read_system_release(const FileSystem& files);

}  // namespace hostfit
