// Learns a target's dynamic loaders from their own files.
#pragma once

#include <optional>
#include <string>

#include "model/loader_config.h"
#include "target/target.h"

namespace hostfit {

// The loader that the target's own programs use. Where it has none to show that, the one that best suits
// `architecture` (may be null) and `libc`. Empty when the target has no loader.
std::string main_loader_path(const FileSystem& files, const Architecture* architecture,
                             std::optional<Libc> libc);

// Nothing when there is no such file. Throws Error when it is neither glibc's loader nor musl's.
std::optional<LoaderConfig> probe_loader(const Target& target, const FileSystem& files,
                                         const std::string& path);

}  // namespace hostfit
