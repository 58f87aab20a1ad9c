#pragma once

#include "deploy/deployment.h"
#include "imports/observed_load.h"
#include "python/importing/package_notes.h"

namespace hostfit {

struct ImportOptions {
  Strings modules;  // to import in one process; none means every package
  const python::PackageNotes& notes;
  std::string program;  // a native one, which is started in place of all that
};

// Loads the deployment's files as their users would, and records what it sees.
Observations load_entry_points(const Deployment& deployment, const ImportOptions& options);

}  // namespace hostfit
