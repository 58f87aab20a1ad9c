#include "fetch/resolver.h"

#include <filesystem>

#include "base/error.h"
#include "base/path.h"
#include "base/progress.h"

namespace hostfit {
namespace {

// uv knows a closed list of platforms. Empty for one that it cannot express.
std::string uv_platform(const InstallPlatform& platform) {
  const std::string& machine = platform.architecture->name;
  if ((machine != "x86_64" && machine != "aarch64") || platform.python.free_threaded) return "";
  if (platform.libc == Libc::kMusl) return machine + "-unknown-linux-musl";
  for (const int minor : {40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 28, 17}) {
    if (compare_versions(platform.libc_version, fmt::format("2.{}", minor)) >= 0)
      return fmt::format("{}-manylinux_2_{}", machine, minor);
  }
  return "";
}

class Resolver {
 public:
  Resolver(const Lock& lock, const InstallPlatform& platform, const WheelSources& sources, Session& session)
      : lock_(lock),
        platform_(platform),
        sources_(sources),
        session_(session),
        uv_(uv_platform(platform).empty() ? "" : find_program("uv")) {}

  bool uses_pip() const { return uv_.empty(); }
  const std::string& complaint() const { return complaint_; }

  // With the markers evaluated here, since pip would take those of its own machine.
  template <typename Requirements>
  Strings lines_of(const Requirements& requirements) const {
    MarkerValues values = platform_.marker_values();
    values["extra"] = "";
    Strings lines;
    for (const Requirement& each : requirements) {
      if (marker_holds(each.marker, values))
        add_once(lines, each.name + (each.extras.empty() ? "" : "[" + join(each.extras, ",") + "]") +
                            each.specifier);
    }
    return lines;
  }

  std::optional<std::vector<LockedPackage>> attempt(Strings lines, bool with_dependencies) {
    const ScratchFolder scratch(scratch_parent());
    const std::string wheels = scratch.path() + "/wheels";
    Strings command = uses_pip() ? pip_download_command(platform_, wheels)
                                 : Strings{uv_,
                                           "pip",
                                           "compile",
                                           "--quiet",
                                           "--color=never",
                                           "--no-python-downloads",
                                           "--only-binary=:all:",
                                           "--format=pylock.toml",
                                           "--python-platform=" + uv_platform(platform_),
                                           fmt::format("--python-version=3.{}.9", platform_.python.minor)};
    lines.insert(lines.end(), lock_.index_options.begin(), lock_.index_options.end());
    if (uses_pip()) command.emplace_back("-r");
    command.insert(command.end(), {scratch.write("wanted.txt", lines), "-c",
                                   scratch.write("constraints.txt", lines_of(lock_.constraints))});
    for (const std::string& folder : sources_.find_links)
      command.push_back("--find-links=" + std::filesystem::absolute(folder).string());
    if (sources_.offline && !uses_pip()) command.emplace_back("--offline");
    if (sources_.offline && (uses_pip() || !sources_.find_links.empty())) command.emplace_back("--no-index");
    if (!with_dependencies) command.emplace_back("--no-deps");
    const ProgramResult result = run_program(command, scratch, session_);
    complaint_ = result.complaint;
    if (!result.succeeded) return std::nullopt;
    return uses_pip() ? downloaded_into(wheels) : parse_lock(result.output, "").value_or(Lock()).packages;
  }

 private:
  static std::vector<LockedPackage> downloaded_into(const std::string& folder) {
    std::vector<LockedPackage> packages;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      const std::string path = add_to_cache(entry.path(), "");
      LockedWheel wheel = wheel_at(path, "");
      wheel.sha256 = base_name(parent_path(path));
      const auto [name, rest] = cut(wheel.name, "-");
      packages.push_back({.name = normal_project_name(name),
                          .version = std::string(cut(rest, "-").first),
                          .wheels = {wheel}});
    }
    std::ranges::sort(packages, {}, &LockedPackage::name);
    return packages;
  }

  const Lock& lock_;
  const InstallPlatform& platform_;
  const WheelSources& sources_;
  Session& session_;
  std::string uv_;
  std::string complaint_;
};

// An installer would take only a file that has one of the hashes.
void hold_to_hashes(const LooseRequirement& requirement, LockedPackage& package,
                    const InstallPlatform& platform) {
  if (package.name != requirement.name || requirement.hashes.empty() ||
      !version_satisfies(package.version, requirement.specifier))
    return;
  for (LockedWheel& wheel : package.wheels) {
    if (wheel.sha256.empty() && !wheel.path.empty() && platform.preference_for(wheel.name))
      wheel.sha256 = base_name(parent_path(add_to_cache(wheel.path, "")));
  }
  const size_t removed = std::erase_if(
      package.wheels, [&](const LockedWheel& wheel) { return !contains(requirement.hashes, wheel.sha256); });
  if (removed != 0 && package.wheels.empty())
    fail("no wheel of {} {} for {} has one of the hashes given", package.name, package.version,
         platform.text());
}

// Only a folder shows that there is none.
bool may_have_source(const std::string& project, const WheelSources& sources) {
  if (!sources.offline || sources.find_links.empty()) return true;
  for (const std::string& folder : sources.find_links) {
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      if (entry.path().extension() != ".whl" &&
          normal_project_name(entry.path().filename().string()).starts_with(project + "-"))
        return true;
    }
  }
  return false;
}

}  // namespace

ResolvedRequirements resolve_requirements(const Lock& lock, bool with_dependencies,
                                          const InstallPlatform& platform, const WheelSources& sources,
                                          Session& session) {
  constexpr size_t kMostTriedAlone = 200;
  const Progress progress(session, "resolving", 0);
  Resolver resolver(lock, platform, sources, session);
  ResolvedRequirements resolved;
  Strings lines = resolver.lines_of(lock.requirements);
  if (lines.empty()) return resolved;
  auto packages = resolver.attempt(lines, with_dependencies);
  if (!packages && lines.size() <= kMostTriedAlone) {
    // Those that have no wheel are named, and the others can still be judged.
    std::erase_if(lines, [&](const std::string& line) {
      if (resolver.attempt({line}, false)) return false;
      const Requirement lacking = parse_requirement(line);
      resolved.packages.push_back({.name = lacking.name,
                                   .version = lacking.specifier,
                                   .has_source = may_have_source(lacking.name, sources),
                                   .complaint = resolver.complaint()});
      return true;
    });
    packages = lines.empty() ? std::vector<LockedPackage>() : resolver.attempt(lines, with_dependencies);
  }
  if (!packages)
    resolved.complaint = resolver.complaint().empty() ? "it gave no reason" : resolver.complaint();
  for (LockedPackage& package : packages.value_or(std::vector<LockedPackage>())) {
    for (const LooseRequirement& requirement : lock.requirements)
      hold_to_hashes(requirement, package, platform);
    resolved.packages.push_back(std::move(package));
  }
  if (resolver.uses_pip())
    resolved.assumption =
        "dependencies are needed there as they are here, since pip resolved them and not uv";
  return resolved;
}

}  // namespace hostfit
