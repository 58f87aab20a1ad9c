// The one copy of toml++'s parser. It must be a translation unit of its own: see cmake/Modules.cmake.
#define TOML_IMPLEMENTATION
#include "packaging/toml_library.h"
