#pragma once

#include "hostfit/session.h"
#include "target/target.h"

namespace hostfit {

// Every import needs the target's C library and a few tables. The first time, this has another core read
// those, while the caller chooses the Python.
void get_head_start(const Target& target, Session& session);

}  // namespace hostfit
