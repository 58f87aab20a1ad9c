// Commands to paste into a shell. Every name in them comes from untrusted files, and is quoted.
#pragma once

#include "model/fix.h"

namespace hostfit {

std::string shell_word(std::string_view text);
std::string install_command(fix::PackageManager manager, const Strings& packages);
// `index` is a URL or a folder, or empty for the user's own.
std::string pip_command(const std::string& requirement, const std::string& index);

}  // namespace hostfit
