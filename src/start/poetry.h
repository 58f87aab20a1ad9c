// Where Poetry keeps a project's packages.
#pragma once

#include "shell/system.h"

namespace hostfit::start {

struct PoetryEnvironment {
  std::string project;  // its folder; empty when there is none
  std::string venv;     // which may not exist yet. Empty when it uses the Python on PATH
};

// For Poetry when it is run there. Throws Error for settings that cannot be read.
PoetryEnvironment poetry_environment(const FileSystem& files, const shell::Context& context);
// The user's own.
std::string poetry_settings_file(const shell::Context& context);

}  // namespace hostfit::start
