// What keeps an installer from giving a target its wheels.
#pragma once

#include "model/diagnostic.h"
#include "packaging/install_platform.h"
#include "packaging/locked_package.h"

namespace hostfit {

// The platform, and whether its Python is only the one that a built-in distribution comes with.
struct InstallTarget : InstallPlatform {
  bool is_python_open = false;

  bool operator==(const InstallTarget&) const = default;
};

// `who` requires those Pythons.
Diagnostic python_refused(const std::string& who, const std::string& requires_python,
                          const InstallTarget& target);
// `complaint` is that of a resolver which found nothing to take; `lacks_python` is whether it blamed the
// Python.
Diagnostic lack_of_wheel(const LockedPackage& package, const InstallTarget& target,
                         const std::string& complaint = "", bool lacks_python = false);
Diagnostic unbuilt_project(const std::string& name, std::string_view what);
Diagnostic install_refused(const std::string& message, const std::string& cause, const std::string& advice);
Diagnostic unresolved_requirements(const std::string& complaint, const InstallPlatform& platform);
Diagnostic outdated_lock(const Requirement& unmet, const std::string& tool);

inline bool has_error(const Diagnostics& findings) {
  return std::ranges::count(findings, Severity::kError, &Diagnostic::severity) != 0;
}

}  // namespace hostfit
