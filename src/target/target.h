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

class Profile;
struct Release;

// All that a check learns of a machine other than from its files. Memos compare it whole, so a fact that
// belongs here cannot be left out of their keys.
struct TargetFacts {
  Environment environment;
  std::set<std::string> given_variables;  // those that the user set; the others may hold secrets
  std::string working_folder = "/";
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

  bool operator==(const TargetFacts&) const = default;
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
