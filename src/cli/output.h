#pragma once

#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace hostfit {

// One line on standard error.
void print_error(std::string_view message);
// Colour and width, from the flags and the terminal.
RenderOptions render_options(const Arguments& arguments);
// To standard output for "-". A file appears whole or not at all. Throws Error.
void write_output(const std::string& path, std::string_view bytes);

}  // namespace hostfit
