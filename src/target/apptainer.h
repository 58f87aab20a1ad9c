#pragma once

#include "target/target.h"

namespace hostfit {

// Takes what an Apptainer image's own scripts export, and its runscript. Any other root is left as it is.
void read_apptainer_settings(Target& target);

}  // namespace hostfit
