// What can be said of a lock before any wheel is read.
#pragma once

#include "model/assessment.h"
#include "packaging/install_platform.h"
#include "packaging/lock.h"
#include "target/target.h"

namespace hostfit {

std::optional<Diagnostic> check_locked_python(const Lock& lock, const InstallPlatform& platform);
Diagnostic lack_of_wheel(const LockedPackage& package, const InstallPlatform& platform);
Diagnostic unresolved_requirements(const std::string& complaint, const InstallPlatform& platform);
// For a target on which nothing would be installed.
Assessment bare_assessment(const Target& target, const InstallPlatform& platform);

}  // namespace hostfit
