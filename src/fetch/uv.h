// uv, as a resolver. Its only Python is data/fetch/uv_python.py, which describes the target and cannot build.
#pragma once

#include <memory>

#include "fetch/program.h"
#include "fetch/resolver.h"
#include "packaging/lock.h"
#include "packaging/uv_settings.h"

namespace hostfit {

// All of these throw Error, with uv's words.

// As `uv pip install` would. A `script` adds its dependencies, with its sources.
ResolverAnswer resolve_with_uv(const ResolverQuestion& question, const UvSettings& settings,
                               const PyProject* script, const Fetcher& fetcher);

struct UvLocking {
  std::optional<Lock> lock;
  std::string complaint;  // when the requirements conflict
};
// The lock that `uv sync` would make first. `member` is the folder of the project that is installed.
UvLocking lock_with_uv(const PyProject& root, const std::string& member, const InstallPlatform& platform,
                       const UvSettings& settings, const Fetcher& fetcher);

// The interpreters that are not the input's: those beside a pip first, and uv's own for want of others.
Strings find_pythons(const Fetcher& fetcher);
// A folder with pip in it, from the user's own index.
std::unique_ptr<ScratchFolder> fetch_pip_with_uv(const Fetcher& fetcher);

}  // namespace hostfit
