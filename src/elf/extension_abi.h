// The binary interfaces that an extension module was built for. A damaged file shows none: its load says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hostfit {

// What NumPy's import_array() left in a module.
struct NumpyUse {
  bool is_built_for_1 = false;        // which NumPy 2 refuses
  std::optional<uint64_t> api_level;  // the least that it accepts, where that can be read
  std::string import_error;         // what it raises when it is refused; empty when that is not in plain text
  bool checks_sizes_first = false;  // Cython compares the size of numpy.dtype before that
};

// Nothing for a module that does not call it.
std::optional<NumpyUse> numpy_use_of(std::string_view bytes);

// Whether the definition of the module lies in the file as a Python with the GIL lays out objects.
bool has_gil_layout(std::string_view bytes, std::string_view module);

}  // namespace hostfit
