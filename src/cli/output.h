#pragma once

#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace hostfit {

// Makes errors of the signals by which the kernel reports trouble with a file.
void explain_fatal_signals();
// One line on standard error.
void print_error(std::string_view message);
// Colour and width, from the flags and the terminal.
RenderOptions render_options(const Arguments& arguments);
// Gives errno, or 0.
int write_all(int descriptor, std::string_view bytes);

}  // namespace hostfit
