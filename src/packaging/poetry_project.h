#pragma once

#include "packaging/pyproject.h"
#include "packaging/toml_values.h"

namespace hostfit {

// Adds what [tool.poetry] says and [project] does not. Throws Error.
void read_poetry_part(TomlView top, PyProject& project);

}  // namespace hostfit
