// Commands to paste into a shell. Every name in them comes from untrusted files, and is quoted.
#pragma once

#include "remedy/planner.h"

namespace hostfit {

std::string shell_word(std::string_view text);
// "apt-get install", "yum install".
std::string installer_name(fix::PackageManager manager);
// It asks nothing.
std::string install_command(fix::PackageManager manager, const Strings& packages,
                            const std::string& conda_prefix = "");
std::string pin_command(const PlannedStep::Pin& pin);
// `value` may hold paths of the simulated machine. Empty when one has no real place, as in an archive.
std::string export_command(const std::string& name, const std::string& value);
// Empty when no tool does it.
std::string rebuild_command(const PlannedStep::Rebuild& rebuild);

}  // namespace hostfit
