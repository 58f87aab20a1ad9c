#pragma once

#include "deploy/deployment.h"
#include "imports/observed_load.h"

namespace hostfit {

// Starts a PyInstaller program: its launcher, then its libpython. Its Python code is byte code, so which
// modules it imports is not known, and each is tried.
void start_frozen_program(const Deployment& deployment, const Input& input, Observations& observed);

}  // namespace hostfit
