#pragma once

#include "imports/import_run.h"
#include "imports/survey/packages.h"

namespace hostfit {

// A public submodule of a package with no native files, whose import fails for a library of the host.
// `python` has imported the package.
std::optional<std::string> find_failing_opener(const Deployment& deployment, const Package& package,
                                               PythonProcess& python);

}  // namespace hostfit
