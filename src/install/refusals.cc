#include "install/refusals.h"

#include <fmt/format.h>

namespace hostfit {
namespace {

// Of the wheels that would fit with a newer C library. Empty when there are none.
std::string least_libc_for(const LockedPackage& package, const InstallPlatform& platform) {
  std::string least;
  for (const LockedFile& wheel : package.wheels) {
    for (const WheelTag& tag : tags_in_file_name(wheel.name)) {
      const auto asked = tag.linux_platform();
      if (asked && tag.fits(platform.python) && tag.fits(*platform.architecture, platform.libc, "9999") &&
          (least.empty() || VersionLess()(asked->least_version, least)))
        least = asked->least_version;
    }
  }
  return least;
}

// Whether some wheel is for this machine, and none for this Python.
bool is_for_other_pythons(const LockedPackage& package, const InstallPlatform& platform) {
  bool fits_machine = false;
  for (const LockedFile& wheel : package.wheels) {
    for (const WheelTag& tag : tags_in_file_name(wheel.name)) {
      if (!tag.fits(*platform.architecture, platform.libc, platform.libc_version)) continue;
      if (tag.fits(platform.python)) return false;
      fits_machine = true;
    }
  }
  return fits_machine;
}

// People bring another Python to a distribution, so its own proves nothing.
void ask_for_python(Diagnostic& finding, const InstallTarget& target) {
  finding.concerns.insert(HostPart::kPython);
  if (!target.is_python_open) return;
  finding.severity = Severity::kUnknown;
  finding.fixes = {fix::in_request("name the Python that you deploy there, with --python")};
}

}  // namespace

Diagnostic python_refused(const std::string& who, const std::string& requires_python,
                          const InstallTarget& target) {
  Diagnostic finding{
      .rule = "python-unsupported",
      .stage = Stage::kInstall,
      .message = fmt::format("{} requires {}, and this target has Python {}", who,
                             requires_python.empty() ? "another Python" : "Python " + requires_python,
                             target.full_python()),
      .fixes = {fix::on_target("deploy a Python that it allows, and name it with --python")}};
  ask_for_python(finding, target);
  return finding;
}

Diagnostic lack_of_wheel(const LockedPackage& package, const InstallTarget& target,
                         const std::string& complaint, bool lacks_python) {
  const std::string label =
      package.name + (package.version.empty() || !is_digit(package.version[0]) ? "" : " ") + package.version;
  Diagnostic finding{
      .rule = package.has_source ? "source-only" : "wheel-missing",
      .severity = package.has_source ? Severity::kUnknown : Severity::kError,
      .stage = Stage::kInstall,
      .message = fmt::format("{} has no wheel for {}{}", label, target.text(),
                             package.has_source ? ", so it would be built from source" : ""),
      .cause = complaint,
      .fixes = {fix::other_build(fmt::format("pin a release of {} that has a wheel there", package.name))}};
  if (lacks_python) {
    finding = python_refused(label, package.requires_python, target);
    finding.cause = complaint;
  } else if (package.has_source && package.is_direct) {
    finding.message = fmt::format("{} comes only as source, which hostfit does not build", label);
    finding.fixes = {fix::in_request("build its wheel for the target, and give that too")};
  } else if (const std::string least = least_libc_for(package, target); !least.empty()) {
    finding.cause = fmt::format("its wheels need {} {} or newer", name_of(target.libc), least);
    finding.fixes.emplace_back(fix::UseLibc{target.libc, least});
    finding.concerns = {HostPart::kLibc};
  } else if (is_for_other_pythons(package, target)) {
    ask_for_python(finding, target);
  } else if (package.has_source) {
    finding.fixes.emplace_back(fix::in_request("build its wheel for the target, and give that too"));
  }
  finding.owners = {package.name};
  return finding;
}

Diagnostic unbuilt_project(const std::string& name, std::string_view what) {
  return {.rule = "source-only",
          .severity = Severity::kUnknown,
          .stage = Stage::kInstall,
          .message = fmt::format("{} {}, and hostfit builds nothing", name, what),
          .fixes = {fix::in_request("build its wheel for the target, and give that too")},
          .owners = {name}};
}

Diagnostic install_refused(const std::string& message, const std::string& cause, const std::string& advice) {
  return {.rule = "install-refused",
          .stage = Stage::kInstall,
          .message = message,
          .cause = cause,
          .fixes = {fix::other_build(advice)}};
}

Diagnostic unresolved_requirements(const std::string& complaint, const InstallPlatform& platform) {
  return {.rule = "requirements-unresolved",
          .severity = Severity::kUnknown,
          .stage = Stage::kInstall,
          .message = "the requirements do not go together on " + platform.text(),
          .cause = complaint,
          .fixes = {fix::in_request("loosen one of those that the installer names, or check a lock file")}};
}

Diagnostic outdated_lock(const Requirement& unmet, const std::string& tool) {
  return {.rule = "lock-outdated",
          .severity = Severity::kUnknown,
          .stage = Stage::kInstall,
          .message = fmt::format("the project requires {}, which its lock does not give",
                                 unmet.name + unmet.specifier),
          .cause = "an installer would lock again, or refuse",
          .fixes = {fix::in_request(tool.empty() ? "lock it again" : "lock it again with " + tool)},
          .owners = {unmet.name}};
}

}  // namespace hostfit
