#pragma once

#include "fetch/program.h"

namespace hostfit {

// So that no program of a checked environment, project or root is run.
void distrust_folder(const std::string& path, Fetcher& fetcher);
// The same for just its .venv and venv, which may be links to elsewhere.
void distrust_environments_in(const std::string& folder, Fetcher& fetcher);

}  // namespace hostfit
