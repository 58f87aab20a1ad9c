#include "install/conda.h"

#include <set>

#include "base/error.h"
#include "install/conda_solving.h"
#include "install/refusals.h"

namespace hostfit {
namespace {

using CondaKind = CondaEnvironment::Kind;

// The first virtual package of which the specs ask more than the target is known to have.
std::optional<VirtualPackage> first_lacking(const Strings& specs, const CondaTarget& target) {
  for (const VirtualPackage& each : virtual_packages_of(target.machine)) {
    const std::string least = least_version_in(specs, each.name);
    const std::string& own = target.machine.*each.field;
    if (least.empty() || each.field == &CondaMachine::archspec ||
        (each.field == &CondaMachine::cuda && !target.knows_driver))
      continue;
    if (own.empty() || VersionLess()(own + ".0", least)) return each;
  }
  return std::nullopt;
}

// pixi installs one environment. The others add categories to their main one.
Strings groups_taken(const CondaEnvironment& lock, const Strings& asked, Strings& left_out) {
  if (lock.kind == CondaKind::kExplicitLock) return {""};
  const Strings known = lock.groups();
  Strings taken;
  std::ranges::copy_if(known, std::back_inserter(taken),
                       [&](const std::string& name) { return contains(asked, name); });
  if (lock.kind == CondaKind::kPixiLock && taken.size() > 1)
    fail("pixi installs one environment at a time, and --group names {}", list_in_words(taken));
  if (lock.kind != CondaKind::kPixiLock || taken.empty())
    add_once(taken, lock.kind == CondaKind::kPixiLock ? "default" : "main");
  std::ranges::copy_if(known, std::back_inserter(left_out),
                       [&](const std::string& name) { return !contains(taken, name); });
  if (std::ranges::none_of(taken, [&](const std::string& name) { return contains(known, name); })) {
    if (known.empty()) fail("nothing to check: the lock names no package");
    fail("the lock has no \"{}\"; name {} with --group", taken.front(), list_in_words(left_out, 8, "or"));
  }
  return taken;
}

// Null when the group is not locked for the target's platform.
const CondaLockPart* part_for(const CondaEnvironment& lock, const std::string& group,
                              const CondaTarget& target) {
  const CondaLockPart* first = nullptr;
  for (const CondaLockPart& part : lock.parts) {
    if (part.group != group || (!part.subdir.empty() && part.subdir != target.machine.subdir)) continue;
    if (!first_lacking(part.virtual_needs, target)) return &part;
    if (first == nullptr) first = &part;
  }
  return first;
}

Diagnostic platform_not_locked(const CondaEnvironment& lock, const Strings& groups,
                               const std::string& subdir) {
  std::set<std::string> locked;
  for (const CondaLockPart& part : lock.parts) {
    if (contains(groups, part.group)) locked.insert(part.subdir);
  }
  return install_refused("the lock was not made for " + subdir,
                         "it is for " + list_in_words({locked.begin(), locked.end()}),
                         lock.kind == CondaKind::kPixiLock ? "add it: pixi workspace platform add " + subdir
                                                           : "lock the environment for " + subdir);
}

// Of the installers of locks, only pixi looks at the virtual packages.
Diagnostics refusals_by_pixi(const std::vector<CondaPackage>& packages, const CondaTarget& target) {
  for (const CondaPackage& package : packages) {
    const auto lacking = first_lacking(package.virtual_needs, target);
    if (!lacking) continue;
    const std::string least = least_version_in(package.virtual_needs, lacking->name);
    Diagnostic finding = install_refused("pixi refuses the lock on a machine with ",
                                         fmt::format("{} {} needs {}{}", package.name, package.version,
                                                     lacking->name, least == "0" ? "" : " >=" + least),
                                         "lower the workspace's system requirements, and lock again");
    describe_shortfall(*lacking, least, target.machine, finding);
    return {finding};
  }
  return {};
}

Diagnostic unbuilt_conda_package(const CondaPackage& package) {
  return {.rule = "source-only",
          .severity = Severity::kUnknown,
          .stage = Stage::kInstall,
          .message = fmt::format("{} comes only as source, which hostfit does not build", package.name),
          .fixes = {fix::in_request("build its conda package, and give that too")},
          .owners = {package.name}};
}

std::vector<CondaPackage> install_lock(const CondaEnvironment& lock, const Strings& asked,
                                       const CondaTarget& target, const Fetcher& fetcher,
                                       CondaInstallation& result) {
  const Strings groups = groups_taken(lock, asked, result.groups_left_out);
  std::vector<CondaPackage> packages;
  std::set<std::string> conda_names, pypi_names;
  bool is_locked = false;
  for (const std::string& group : groups) {
    const CondaLockPart* part = part_for(lock, group, target);
    if (part == nullptr) continue;
    is_locked = true;
    for (const CondaPackage& package : part->packages) {
      // One that is in several categories is listed in each.
      if (!conda_names.insert(package.name).second) continue;
      if (package.file.name.empty()) {
        result.unbuilt.push_back(package.name);
        result.diagnostics.push_back(unbuilt_conda_package(package));
      } else {
        packages.push_back(package);
      }
    }
    std::ranges::copy_if(part->wheels, std::back_inserter(result.wheels),
                         [&](const LockedPackage& each) { return pypi_names.insert(each.name).second; });
  }
  if (!is_locked) result.diagnostics.push_back(platform_not_locked(lock, groups, target.machine.subdir));
  if (lock.kind == CondaKind::kPixiLock)
    std::ranges::move(refusals_by_pixi(packages, target), std::back_inserter(result.diagnostics));
  if (!has_error(result.diagnostics)) result.packages = fetch_conda_packages(packages, nullptr, fetcher);
  return packages;
}

}  // namespace

CondaInstallation install_conda(const CondaEnvironment& environment, const Strings& groups,
                                const Target& target, const InstallPlatform& platform,
                                const Fetcher& fetcher) {
  const CondaTarget machine = conda_target_of(target, platform);
  if (machine.machine.subdir.empty()) fail("conda has no platform for {}", platform.architecture->name);

  CondaInstallation result;
  std::vector<CondaPackage> packages;
  if (environment.kind == CondaKind::kSpecs) {
    SolvedEnvironment solved = solve_conda_environment(environment, machine, fetcher);
    result = {.packages = solved.paths, .diagnostics = solved.diagnostics, .assumptions = solved.assumptions};
    packages = std::move(solved.packages);
  } else {
    packages = install_lock(environment, groups, machine, fetcher, result);
  }
  if (const auto python = std::ranges::find(packages, "python", &CondaPackage::name);
      python != packages.end()) {
    result.python = python->version;
    result.is_free_threaded = matches_pattern("*_cp3*t", python->build);
  }
  return result;
}

}  // namespace hostfit
