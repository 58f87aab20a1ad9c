#include "target/library_packages.h"

#include <fmt/format.h>
#include "base/data.h"
#include "base/search.h"
#include "target/releases.h"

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

// An Ubuntu lies between two Debians, so a name is only sure if both have the library.
bool is_in_ubuntu(std::string_view soname, const SystemRelease& system) {
  const size_t column = debian_column(system);
  const bool lies_between = column > 1 && compare_versions(system.version, "25") < 0;
  return !lies_between || debian_library(std::string(soname) + "\t", column - 1);
}

// dnf came with glibc 2.28.
bool is_before_dnf(const Target& target, const SystemRelease& system) {
  if (target.release != nullptr) return VersionLess()(target.release->libc_version, "2.28");
  return system.id != "fedora" && !system.version.empty() &&
         VersionLess()(system.version, system.id == "amzn" ? "2022" : "8");
}

}  // namespace

std::optional<LibraryPackages> packages_with(std::string_view soname) {
  static const Table table(data_file("library-packages.tsv"));
  for (const Table::Row& row : table) {
    if (!matches_pattern(row["library"], soname)) continue;
    LibraryPackages packages{row["debian"], row["rpm"], row["alpine"]};
    packages.debian_companion = row["debian_with"];
    packages.ubuntu = row["ubuntu"];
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
  if (system.id == "ubuntu" && listed && !listed->ubuntu.empty()) {
    install.package = listed->ubuntu;
    install.installed_soname = debian ? debian->soname : name;
    return install;
  }
  if ((!debian && !listed) || is_elsewhere ||
      (debian && !listed && system.id == "ubuntu" && !is_in_ubuntu(debian->soname, system)))
    return install;
  if (!debian && install.manager == kApt && listed->debian.empty()) return install;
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

fix::InstallLibrary installation_on(const Target& target, std::string_view name) {
  using enum fix::PackageManager;
  const FileSystem files(target.files);
  const SystemRelease system = read_system_release(files);
  fix::InstallLibrary install = installation_of(name, system);
  const auto has = [&](std::string_view program) {
    return std::ranges::any_of(words("/usr/bin /bin /sbin"), [&](std::string_view folder) {
      return files.resolve(fmt::format("{}/{}", folder, program)).is_file();
    });
  };
  if (install.manager == kDnf && !has("dnf"))
    install.manager = has("microdnf") ? kMicrodnf : has("yum") || is_before_dnf(target, system) ? kYum : kDnf;
  // Only a real image shows all of its programs.
  const bool is_whole = target.kind == Target::Kind::kImage && target.release == nullptr;
  install.lacks_manager =
      is_whole ? std::ranges::none_of(words("apt-get dnf microdnf yum zypper apk"), has)
               : has_text(lower_case(system.pretty_name), "distroless") ||
                     files.resolve("/var/lib/dpkg/status.d").is_folder() ||
                     (target.kind == Target::Kind::kBuiltIn &&
                      (has_text(target.name, "distroless") || target.name.starts_with("scratch")));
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
