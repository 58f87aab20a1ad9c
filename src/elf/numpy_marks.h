// What NumPy's import_array() left in a module. A damaged file shows nothing: its load says so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hostfit {

// Each of these searches the file, so they are asked in turn.
// NumPy 2 refuses one that was built for NumPy 1. Nothing for a module that does not call it.
std::optional<bool> is_built_for_numpy_1(std::string_view bytes);
// The least level of the API that it accepts, where that can be read.
std::optional<uint64_t> least_numpy_level(std::string_view bytes);
struct NumpyRefusal {
  std::string import_error;         // what it raises; empty when that is not in plain text
  bool checks_sizes_first = false;  // Cython compares the size of numpy.dtype before that
};
NumpyRefusal numpy_refusal_of(std::string_view bytes, bool is_built_for_1);

}  // namespace hostfit
