// The three kinds of conda lock. Relative paths start at `folder`. Each throws Error.
#pragma once

#include "packaging/conda_environment.h"
#include "packaging/yaml_document.h"

namespace hostfit {

CondaEnvironment read_explicit_lock(const std::vector<std::string_view>& lines, const std::string& folder);
// conda-lock's format, which pixi.lock had too, up to version 3.
CondaEnvironment read_conda_lock(const Yaml& document, const std::string& folder);
CondaEnvironment read_pixi_lock(const Yaml& document, const std::string& folder);

// An explicit lock of these files.
std::string explicit_lock_of(const std::vector<LockedFile>& files);

}  // namespace hostfit
