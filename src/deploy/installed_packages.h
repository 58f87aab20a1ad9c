#pragma once

#include "artifact/artifact.h"
#include "target/python_probe.h"

namespace hostfit {

// The folders from which one of the target's own Pythons imports, as real paths and without the standard
// library. `is_default` adds the working folder and PYTHONPATH.
Strings import_folders(const Target& target, const Interpreter& python, bool is_default);
// What is in those.
Artifact installed_for(const Target& target, const Interpreter& python, const Strings& folders,
                       Session& session);

}  // namespace hostfit
