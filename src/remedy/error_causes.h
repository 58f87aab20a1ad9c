// What can be said of an error from its line alone.
#pragma once

#include "model/diagnostic.h"
#include "remedy/error_lines.h"
#include "target/target.h"

namespace hostfit {

// `target` is where it is taken to have happened. Its packages are not named if the line is of another
// loader.
Diagnostic explanation_of(const KnownError& error, const Target* target);

}  // namespace hostfit
