#include "render/fix_text.h"

#include <fmt/format.h>

#include "base/path.h"
#include "render/commands.h"
#include "target/library_packages.h"

namespace hostfit {
namespace {

std::string installing(const fix::InstallLibrary& library, std::string_view what,
                       const std::string& packages) {
  return library.lacks_manager
             ? fmt::format("copy {} in from {}: there is no package manager to install that", what, packages)
             : fmt::format("install {}: {} {}", what, installer_name(*library.manager), packages);
}

std::string wording(const fix::Advice& advice) { return advice.text; }

std::string wording(const fix::InstallLibrary& library) {
  if (!library.manager) return "install " + library.soname;
  if (!library.package.empty()) return installing(library, "it", package_for(library));
  if (library.lacks_manager) return "copy in " + library.soname + ", with all that it needs";
  const auto packages = packages_with(library.soname);
  if (!packages || library.manager != fix::PackageManager::kUnknown)
    return "install the package that provides " + library.soname;
  return fmt::format("install it: {} on Debian and Ubuntu, {} on RHEL and Fedora", packages->debian,
                     packages->rpm);
}

std::string wording(const fix::UpgradeLibrary& library) {
  return fmt::format("install a {} that defines {}", library.soname, library.version);
}

std::string wording(const fix::UpgradeCppRuntime& runtime) {
  if (runtime.is_from_conda)
    return fmt::format("update it: conda install -c conda-forge {}", shell_word(conda_cpp_runtime(runtime)));
  return runtime.gcc.empty() ? "install a newer libstdc++"
                             : fmt::format("install the libstdc++ of GCC {} or newer", runtime.gcc);
}

std::string wording(const fix::InstallPython& python) {
  return fmt::format("install Python {0} there (--python {0} assumes it)", python.version.text());
}

std::string wording(const fix::InstallRequirement& wanted) {
  return (wanted.is_declared ? "supply " : "install ") + wanted.project + wanted.specifier +
         (wanted.optional_part.empty() ? "" : ", which comes with " + wanted.optional_part);
}

std::string wording(const fix::InstallModule&) { return "install it, and declare it as a dependency"; }

std::string wording(const fix::MatchVersion& match) {
  return fmt::format("install the {} that it was built for", match.project);
}

std::string wording(const fix::UseSibling& build) {
  return fmt::format("try {} in place of {}", build.sibling, build.project);
}

std::string wording(const fix::UpgradeDriver& driver) {
  return driver.version.empty() ? "upgrade the driver"
                                : fmt::format("upgrade the driver to {} or newer", driver.version);
}

std::string wording(const fix::InstallCudaWheel& wheel) {
  return fmt::format("pip install {}, and put {} on the search path", wheel.requirement,
                     has_text(wheel.requirement, " ") ? "their lib folders" : "its lib folder");
}

std::string wording(const fix::InstallCudaComponent& wanted) {
  return fmt::format("install {}{}{} on the host", wanted.component,
                     wanted.number.empty() ? "" : " " + wanted.number,
                     wanted.cuda_major ? fmt::format(" for CUDA {}", *wanted.cuda_major) : "");
}

std::string wording(const fix::InstallCudnn& cudnn) {
  return fmt::format("install all of cuDNN {}{}", cudnn.version,
                     cudnn.wheel.empty() ? "" : ", such as the wheel " + cudnn.wheel);
}

std::string wording(const fix::AddSearchFolder& added) {
  using enum fix::AddSearchFolder::Place;
  if (added.place == kSystemCache)
    return fmt::format("list {} in /etc/ld.so.conf and run ldconfig", added.folder);
  return fmt::format("put {} {}", added.folder,
                     added.place == kAheadOfOldCopy ? "ahead of it" : "on LD_LIBRARY_PATH");
}

std::string wording(const fix::AvoidCopy& copy) {
  const std::string_view folder = parent_path(copy.path);
  if (copy.rule.kind == SearchRule::Kind::kCache)
    return fmt::format("take {} out of /etc/ld.so.conf.d and run ldconfig", folder);
  return copy.rule.is_search_path() ? fmt::format("take {} out of {}", folder, copy.rule.text())
                                    : "remove " + copy.path;
}

std::string wording(const fix::Preload& preload) {
  return fmt::format("start {}with LD_PRELOAD={}", preload.into_python ? "Python " : "", preload.path);
}

std::string wording(const fix::SetVariable& variable) {
  return variable.value ? fmt::format("set {}={}", variable.name, *variable.value) : "unset " + variable.name;
}

std::string wording(const fix::ReorderImports& order) {
  return fmt::format("change the order of the imports: import {} before {}", order.first, order.second);
}

std::string wording(const fix::UseRelease& release) {
  return fmt::format("deploy on {} or newer", release.name);
}

std::string wording(const fix::UseLibc& wanted) {
  return wanted.least_version.empty()
             ? fmt::format("deploy on a {} distribution", name_of(wanted.libc))
             : fmt::format("deploy on {} {} or newer", name_of(wanted.libc), wanted.least_version);
}

std::string wording(const fix::UsePython& python) {
  using enum fix::UsePython::Range;
  return fmt::format("deploy with Python {}{}", python.version.text(),
                     python.range == kOrNewer   ? " or newer"
                     : python.range == kOrOlder ? " or older"
                                                : "");
}

std::string wording(const fix::UseCpu& cpus) {
  Strings names;
  for (const Cpu* cpu : cpus.oldest) names.push_back(cpu->vendor + " " + cpu->name);
  return "deploy on a CPU that has it; the oldest: " + join(names, ", ");
}

std::string wording(const fix::ScanFolders& scan) {
  return "capture it again with --include " + join(scan.folders, " --include ");
}

}  // namespace

std::string text_of(const Fix& fix) {
  return std::visit([](const auto& each) { return wording(each); }, fix);
}

std::string text_of(const std::vector<fix::InstallLibrary>& libraries) {
  Strings packages;
  Strings others;
  const fix::InstallLibrary* packaged = nullptr;
  for (const fix::InstallLibrary& library : libraries) {
    if (library.package.empty()) {
      add_once(others, library.soname);
    } else {
      add_once(packages, package_for(library));
      packaged = &library;
    }
  }
  const std::string rest = "the packages that provide " + list_in_words(others, others.size());
  if (packaged == nullptr) return "install " + rest;
  return installing(*packaged, "them", join(packages, " ")) + (others.empty() ? "" : ", and " + rest);
}

std::string package_for(const fix::InstallLibrary& library) {
  using enum fix::PackageManager;
  if (library.package.empty() || library.manager == kConda || library.manager == kApt) return library.package;
  const auto listed = packages_with(library.soname);
  const std::string_view known = !listed                      ? ""
                                 : library.manager == kZypper ? ""
                                 : library.manager == kApk    ? listed->alpine
                                                              : listed->rpm;
  return shell_word(known.empty() ? library.package : known);
}

}  // namespace hostfit
