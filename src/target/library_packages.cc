#include "target/library_packages.h"

#include <fmt/format.h>
#include "base/data.h"
#include "base/search.h"

namespace hostfit {

namespace {

struct DebianLibrary {
  std::string_view soname;
  std::string package;
};

// Ubuntu takes its names from the Debian of its time.
size_t debian_column(const SystemRelease& system) {
  const bool is_ubuntu = system.id == "ubuntu";
  if (system.version.empty() || compare_versions(system.version, is_ubuntu ? "24" : "13") >= 0) return 3;
  return compare_versions(system.version, is_ubuntu ? "22" : "12") >= 0 ? 2 : 1;
}

std::string usual_package_name(std::string_view soname) {
  const std::string name = replace_all(lower_case(soname), "_", "-");
  const auto [stem, number] = cut(name, ".so.");
  return fmt::format("{}{}{}", stem, is_digit(stem.back()) ? "-" : "", number);
}

// The newest whose row starts so. The table is too long to parse for one name.
std::optional<DebianLibrary> debian_library(const std::string& start, size_t column) {
  const std::string_view table = data_file("debian-libraries.tsv");
  std::optional<DebianLibrary> newest;
  for (size_t at = 0; (at = find_bytes(table, "\n" + start, at)) != std::string_view::npos; ++at) {
    const auto cells = split(cut(table.substr(at + 1), "\n").first, "\t");
    const bool has_version_next = !start.ends_with('-') || is_digit(cells[0][start.size()]);
    if (cells.size() > column && !cells[column].empty() && has_version_next &&
        (!newest || VersionLess()(newest->soname, cells[0])))
      newest = {cells[0], cells[column] == "=" ? usual_package_name(cells[0]) : std::string(cells[column])};
  }
  return newest;
}

}  // namespace

std::optional<LibraryPackages> packages_with(std::string_view soname) {
  static const Table table(data_file("library-packages.tsv"));
  for (const Table::Row& row : table) {
    if (!matches_pattern(row["library"], soname)) continue;
    LibraryPackages packages{row["debian"], row["rpm"], row["alpine"]};
    packages.debian_companion = row["debian_with"];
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
  if (contains(system.families, "suse")) return kZypper;
  return system.id == "alpine" ? kApk : kUnknown;
}

fix::InstallLibrary installation_of(std::string_view name, const SystemRelease& system) {
  using enum fix::PackageManager;
  fix::InstallLibrary install{std::string(name), package_manager_of(system)};
  const size_t column = install.manager == kApt ? debian_column(system) : 2;
  auto debian = debian_library(install.soname + "\t", column);
  if (!has_text(name, ".so.")) {
    const std::string stem(has_text(name, ".so") ? cut(name, ".so").first : name.substr(0, name.rfind('-')));
    if (!debian) debian = debian_library(stem + ".so.", column);
    if (!debian) debian = debian_library(stem + "-", column);
  }
  const auto listed = packages_with(debian ? debian->soname : name);
  // Only another release of Debian has it.
  const bool is_elsewhere = !debian && install.manager == kApt &&
                            has_text(data_file("debian-libraries.tsv"), "\n" + install.soname + "\t");
  if ((!debian && !listed) || is_elsewhere) return install;
  install.installed_soname = debian ? debian->soname : name;
  // rpm and apk find the package by its library.
  if (install.manager == kApt) {
    install.package = debian ? debian->package : std::string(listed->debian);
    if (listed) install.companion = listed->debian_companion;
  } else if (install.manager == kApk) {
    install.package = "so:" + install.installed_soname;
  } else if (install.manager != kUnknown) {
    install.package = install.installed_soname + "()(64bit)";
  }
  return install;
}

std::optional<fix::InstallLibrary> installation_by_conda(std::string_view name) {
  static const Table table(data_file("conda-libraries.tsv"));
  for (const Table::Row& row : table) {
    const std::string soname(row["library"]);
    if (soname == name || (name.ends_with(".so") && soname.starts_with(name)))
      return fix::InstallLibrary{std::string(name), fix::PackageManager::kConda, std::string(row["package"]),
                                 soname};
  }
  return std::nullopt;
}

std::string conda_cpp_runtime(const fix::UpgradeCppRuntime& runtime) {
  return "libstdcxx-ng" + (runtime.gcc.empty() ? "" : ">=" + runtime.gcc);
}

}  // namespace hostfit
