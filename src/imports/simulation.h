#pragma once

#include <string>
#include <vector>

#include "deploy/deployment.h"
#include "imports/source_index.h"
#include "model/load_result.h"
#include "python/import_memo.h"

namespace hostfit {

// One load that the simulated program makes, and what hangs on it.
struct Attempt {
  std::string path;           // or the bare name that was opened
  Strings through;            // what led to it: "import numpy"
  std::string exception;      // that Python raises when it fails
  bool mandatory = true;      // its failure fails the check; otherwise it warns
  bool is_guarded = false;    // a handler waits for an exception from it
  bool is_unreached = false;  // no import was seen to make it, and its role has not been looked into
  std::string lost;           // what does not work when one that is not mandatory fails
  std::string source_line;    // "pkg/__init__.py:12", where Python code makes it
  std::string doubt;          // why it is not certain to fail, though mandatory
  Strings fixes;              // those that only the simulation can tell
  LoadResult result;
};

struct Simulation {
  std::string action;             // "import", "load" or "start"
  std::vector<Attempt> attempts;  // in the order in which a user would meet them
  // What shares one process once everything is imported.
  std::vector<LoadedFile> together;
};

struct ImportOptions {
  Strings modules;                           // to import in one process; none means every package
  std::shared_ptr<python::ImportMemo> memo;  // with the package notes; shared by all targets
  std::shared_ptr<SourceMemo> sources = std::make_shared<SourceMemo>();
  bool guesses_native_imports = true;  // what an extension module imports, from the names in its strings
};

// Loads the deployment's files as their users would.
Simulation simulate(const Deployment& deployment, const ImportOptions& options);

}  // namespace hostfit
