// The kind of Python that an extension module was built for. A damaged file shows none: its load says so.
#pragma once

#include <string_view>

namespace hostfit {

// Whether the definition of the module lies in the file as a Python with the GIL lays out objects.
bool has_gil_layout(std::string_view bytes, std::string_view module);

}  // namespace hostfit
