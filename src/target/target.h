#pragma once

#include <optional>
#include <string>

#include "hostfit/hostfit.h"
#include "model/cpu.h"
#include "model/loader_config.h"
#include "tree/file_system.h"

namespace hostfit {

// A machine to deploy on: its files, and the few things that files do not tell. Its loaders and Pythons are
// found in the files when they are wanted, in the same way for every kind of target.
struct Target {
  std::string name;
  TreePointer files;
  std::string local_path;  // where its root lies on this machine, if it does

  Environment environment;
  std::string working_folder = "/";
  std::optional<Cpu> cpu;
  std::optional<uint64_t> page_size;
  std::string kernel;
  std::string python;  // --python
};

// `name` is as given to --target. Throws Error.
Target open_target(const std::string& name, const TargetOverrides& overrides);

// From /etc/os-release.
struct SystemRelease {
  std::string pretty_name;
  std::string id;
  std::string version;
  Strings families;  // the id, then those that it is like
};
SystemRelease read_system_release(const FileSystem& files);

}  // namespace hostfit
