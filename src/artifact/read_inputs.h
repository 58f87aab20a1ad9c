#pragma once

#include "artifact/input.h"

namespace hostfit {

// Tells each path's kind by its content, hands it to its reader, and inflates all archives together. A path
// that cannot be read adds to `errors` and does not stop the others. The session must outlive the inputs.
std::vector<InputPointer> read_inputs(const Strings& paths, Session& session,
                                      std::vector<InputError>& errors);

}  // namespace hostfit
