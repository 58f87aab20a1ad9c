#pragma once

#include "imports/import_run.h"

namespace hostfit {

// Without `--import`: imports each package, tries the native files that this left alone, and for those that
// fail finds out whether importing some public module would. Gives the files that are no package's.
std::vector<const InstalledFile*> simulate_packages(const PythonStart& start, Observations& observed);

// Whether a library comes with no extension module, and is no other distribution's dependency.
bool stands_alone(const Deployment& deployment, const InstalledFile& library);

// An extension module that this interpreter does not look for. Nothing when its name fits.
std::optional<ObservedLoad> suffix_mismatch(const Process& python, const InstalledFile& file);
// Whether it is for another interpreter, and lies beside a module that serves this one.
bool is_spare_build(const Deployment& deployment, const Process& python, const InstalledFile& file);

}  // namespace hostfit
