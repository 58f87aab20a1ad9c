#include "checks/lock_checks.h"

#include <fmt/format.h>

#include "checks/checks.h"
#include "packaging/distribution.h"

namespace hostfit {
namespace {

// Of the wheels that would fit with a newer C library. Empty when there are none.
std::string least_libc_for(const LockedPackage& package, const InstallPlatform& platform) {
  std::string least;
  for (const LockedWheel& wheel : package.wheels) {
    for (const WheelTag& tag : tags_in_file_name(wheel.name)) {
      const auto asked = tag.linux_platform();
      if (asked && tag.fits(platform.python) && tag.fits(*platform.architecture, platform.libc, "9999") &&
          (least.empty() || VersionLess()(asked->least_version, least)))
        least = asked->least_version;
    }
  }
  return least;
}

}  // namespace

std::optional<Diagnostic> check_locked_python(const Lock& lock, const InstallPlatform& platform) {
  if (Distribution{.requires_python = lock.requires_python}.allows(platform.python)) return std::nullopt;
  return Diagnostic{
      .rule = "python-unsupported",
      .stage = Stage::kInstall,
      .message = fmt::format("the lock requires Python {}, and this target has Python {}",
                             lock.requires_python, platform.python.text()),
      .fixes = {fix::on_target("deploy a Python that the lock allows, and name it with --python")},
      .concerns = {HostPart::kPython}};
}

Diagnostic lack_of_wheel(const LockedPackage& package, const InstallPlatform& platform) {
  const std::string label =
      package.name + (package.version.empty() || !is_digit(package.version[0]) ? "" : " ") + package.version;
  Diagnostic finding{.rule = package.has_source ? "source-only" : "wheel-missing",
                     .severity = package.has_source ? Severity::kUnknown : Severity::kError,
                     .stage = Stage::kInstall,
                     .message = fmt::format("{} has no wheel for {}{}", label, platform.text(),
                                            package.has_source ? ", so it would be built from source" : ""),
                     .cause = package.complaint,
                     .owners = {package.name}};
  if (package.wheels.empty() && package.complaint.empty()) {
    finding.message = fmt::format("{} comes only as source, which hostfit does not build", label);
    finding.fixes = {fix::in_request("build its wheel for the target, and give that too")};
    add_sibling_builds(finding);
    return finding;
  }
  finding.fixes = {fix::other_build("pin a release that has one; hostfit fix searches for it")};
  if (const std::string least = least_libc_for(package, platform); !least.empty()) {
    finding.cause = fmt::format("its wheels need {} {} or newer", name_of(platform.libc), least);
    finding.fixes.emplace_back(fix::UseLibc{platform.libc, least});
    finding.concerns = {HostPart::kLibc};
  }
  add_sibling_builds(finding);
  return finding;
}

Diagnostic unresolved_requirements(const std::string& complaint, const InstallPlatform& platform) {
  return {.rule = "requirements-unresolved",
          .severity = Severity::kUnknown,
          .stage = Stage::kInstall,
          .message = "the requirements could not be resolved to wheels for " + platform.text(),
          .cause = complaint,
          .fixes = {fix::in_request("check a lock file, which names the package at fault")}};
}

Assessment bare_assessment(const Target& target, const InstallPlatform& platform) {
  return {.target = {.name = target.name,
                     .kind = name_of(target.kind),
                     .system = read_system_release(FileSystem(target.files)).pretty_name,
                     .python = platform.python.text()},
          .platform = Assessment::Platform{platform.architecture, platform.libc, platform.libc_version}};
}

}  // namespace hostfit
