// The distributions' packages for well-known libraries, from data/library-packages.tsv.
#pragma once

#include "model/fix.h"
#include "target/target.h"

namespace hostfit {

struct LibraryPackages {
  std::string_view debian;
  std::string_view rpm;
  std::string_view alpine;            // may be empty
  std::optional<fix::Advice> advice;  // when installing a package is not the way
  std::string_view debian_companion;
  std::string_view ubuntu;  // where that is not Debian's
};

// Nothing for a library that the table does not know.
std::optional<LibraryPackages> packages_with(std::string_view soname);

fix::PackageManager package_manager_of(const SystemRelease& system);

// How that system installs a library. A name without a version, as find_library takes it, means the newest.
fix::InstallLibrary installation_of(std::string_view name, const SystemRelease& system);
// The same, by the programs that the target really has.
fix::InstallLibrary installation_on(const Target& target, std::string_view name);

// Nothing unless the table has conda-forge's package for it.
std::optional<fix::InstallLibrary> installation_by_conda(std::string_view name);
// "libstdcxx-ng>=11.1"
std::string conda_cpp_runtime(const fix::UpgradeCppRuntime& runtime);

}  // namespace hostfit
