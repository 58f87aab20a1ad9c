// A PATH that says what to install, and is not yet anything that can be loaded.
#pragma once

#include "fetch/pip.h"
#include "packaging/conda_environment.h"
#include "packaging/lock.h"
#include "packaging/uv_settings.h"

namespace hostfit {

enum class InstallerKind { kPip, kUv };

// What the user asked for, beside the paths.
struct InstallChoices {
  OptionalParts parts;
  std::optional<InstallerKind> installer;
};

struct Project {
  std::string given;
  Strings files;             // that were read, as reports name them
  Strings left_out_files;    // that say what to install too
  std::string folder;        // absolute: the installer's working folder
  std::string shown_folder;  // the same as the user would name it
  std::string python;        // from .python-version: "3.12" or "3.12.3"
  Strings requires_python;   // all must hold

  // Any of these may be there.
  std::optional<Lock> lock;
  std::optional<CondaEnvironment> conda;
  RequirementSet requirements;
  std::optional<PyProject> metadata;   // its own
  std::optional<PyProject> workspace;  // which uv is to lock first
  std::string script;                  // whose imports are judged
  bool has_own_code = false;           // in `folder`
  bool has_setup_needs = false;        // in a setup.py or setup.cfg

  InstallerKind installer = InstallerKind::kPip;
  UvSettings uv;
  OptionalParts offered;
  OptionalParts taken;
  Strings optional_projects;  // that only the parts which are not taken require
  Strings assumptions;

  // As a report names one that has code of its own.
  std::string label() const;
  // Whether only a build can tell what it needs, and nothing else says so.
  bool hides_needs() const;
  // Whether its metadata goes to a resolver, for want of a lock that covers it.
  bool resolves_metadata() const {
    const bool has_conda_lock = conda && conda->kind != CondaEnvironment::Kind::kSpecs;
    return metadata && !workspace && !has_conda_lock && (!lock || lock->only_pins);
  }
};

struct ProjectReader {
  const InstallChoices& choices;
  Fetcher& fetcher;  // which learns what not to run or show
  Pip& pip;

  // Nothing for a path that is no project, lock or requirements. Throws Error.
  std::optional<Project> read(const std::string& path) const;
};

}  // namespace hostfit
