#pragma once

#include "imports/import_run.h"
#include "imports/survey/packages.h"

namespace hostfit {

// For the extension modules that a RECORD lists and that are gone, and that no import has missed yet: the
// failure of a public module which needs one.
void add_lost_modules(const PythonStart& start, const Packages& packages, std::vector<ObservedLoad>& loads);

}  // namespace hostfit
