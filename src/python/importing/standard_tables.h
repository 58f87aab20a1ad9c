// What the standard library holds in each version of Python, from the tables under data/.
#pragma once

#include <cstdint>
#include <string_view>

namespace hostfit::python {

// Minor versions of Python 3.
struct Minors {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;

  bool holds(uint64_t minor) const { return first <= minor && minor <= last; }
};

struct StandardModule {
  Minors minors;
  bool is_source = false;  // imported on demand from a file, which may be absent or hidden
  std::string_view extensions;
  std::string_view required;
};

// Null for a name that no version has, and for private submodules.
const StandardModule* standard_module(std::string_view name);
// All versions, unless the name is known to have come or gone.
Minors minors_with_name(std::string_view module, std::string_view name);

}  // namespace hostfit::python
