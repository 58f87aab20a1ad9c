#include "target/library_packages.h"

#include "base/data.h"

namespace hostfit {

std::optional<LibraryPackages> packages_with(std::string_view soname) {
  static const Table table(data_file("library-packages.tsv"));
  for (const Table::Row& row : table) {
    if (!matches_pattern(row["library"], soname)) continue;
    LibraryPackages packages{row["debian"], row["rpm"], row["alpine"]};
    if (const std::string advice(row["advice"]); !advice.empty())
      packages.advice = row["advice_for"] == "builder" ? fix::rebuild(advice) : fix::on_target(advice);
    return packages;
  }
  return std::nullopt;
}

fix::PackageManager package_manager_of(const SystemRelease& system) {
  using enum fix::PackageManager;
  if (contains(system.families, "debian")) return kApt;
  if (contains(system.families, "fedora") || contains(system.families, "rhel")) return kDnf;
  return system.id == "alpine" ? kApk : kUnknown;
}

}  // namespace hostfit
