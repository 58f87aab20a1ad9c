// `gate --init`: a policy that holds the line where the wheels at hand stand.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "policy/judgement.h"

namespace hostfit {
namespace {

// A JSON list of strings is a TOML one too.
template <typename Names>
std::string toml_list(const Names& names) {
  return replace_all(nlohmann::json(names).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace),
                     "\",\"", "\", \"");
}

// Of each distribution, the newest of the releases that the inputs name. Wheels for glibc and for musl name
// different distributions, and each gets its own.
Strings common_releases(const std::vector<Inspection>& inspections) {
  Strings releases;
  for (const Inspection& inspection : inspections) {
    for (const std::string& release : inspection.oldest_releases) {
      // The build images have no colon, and are no place to deploy.
      if (!has_text(release, ":")) continue;
      const auto same = std::ranges::find(releases, cut(release, ":").first,
                                          [](const std::string& each) { return cut(each, ":").first; });
      if (same == releases.end()) {
        releases.push_back(release);
      } else {
        *same = std::max(*same, release, VersionLess());
      }
    }
  }
  // A distribution with no release for one of the glibc wheels is left out.
  std::erase_if(releases, [&](const std::string& release) {
    const auto names_it = [&](const Inspection& inspection) {
      return std::ranges::any_of(inspection.oldest_releases, [&](const std::string& each) {
        return cut(each, ":").first == cut(release, ":").first;
      });
    };
    const Inspection& first = *std::ranges::find_if(inspections, names_it);
    return std::ranges::any_of(inspections, [&](const Inspection& other) {
      return !other.files.empty() && other.libcs == first.libcs && !names_it(other);
    });
  });
  return releases;
}

}  // namespace

std::string policy_text_for(const std::vector<Inspection>& inspections) {
  std::map<std::string, std::string> levels;
  std::set<std::string> libraries;
  std::optional<std::set<std::string, VersionLess>> gpus;
  for (const Inspection& inspection : inspections) {
    const Needs needs = needs_of(inspection);
    for (const auto& [key, level] : needs.levels) levels[key] = std::max(levels[key], level, VersionLess());
    std::ranges::copy_if(needs.libraries, std::inserter(libraries, libraries.end()),
                         std::not_fn(is_core_library));
    if (needs.gpus.empty()) continue;
    if (!gpus) gpus.emplace(needs.gpus.begin(), needs.gpus.end());
    std::erase_if(*gpus, [&](const std::string& gpu) { return !needs.gpus.contains(gpu); });
  }
  const Strings releases = common_releases(inspections);

  std::string text =
      fmt::format(R"(# The release gate's policy. Run it with: hostfit gate dist/
format = 1

# Where the wheels must import: names (see `hostfit targets`), profiles, images, or
# tables such as {{ name = "ubuntu:22.04", cpu = "haswell", gpu = "A100", driver = "535" }}.
targets = {}

# Wheels that are installed alongside, and not audited. Without them, an import that needs one is unknown.
# dependencies = ["deps"]

# Whether an unknown stops the release: "block" or "allow".
unknown = "block"

# The only libraries that may come from outside, beside the C and C++ runtime.
allowed-libraries = {}

# The last release, as a wheel or as `hostfit inspect --format json` wrote it. Needing more than it did fails.
# baseline = "baseline.json"
)",
                  toml_list(releases.empty() ? Strings{"host"} : releases), toml_list(libraries));
  if (gpus) text += fmt::format("\n# GPUs that must have code.\ngpus = {}\n", toml_list(*gpus));

  text += "\n[ceilings]\n";
  Strings cpus;
  for (const auto& [key, level] : levels) {
    if (key.starts_with("CPU ")) cpus.push_back(level);
    const bool is_version = !level.empty() && level.find_first_not_of("0123456789.") == std::string::npos;
    if (is_version && contains(Strings{"GLIBC", "GLIBCXX", "CXXABI", "driver"}, key))
      text += fmt::format("{} = \"{}\"\n", lower_case(key), level);
  }
  if (!cpus.empty()) text += fmt::format("cpu = {}\n", toml_list(cpus));
  return text;
}

std::string project_policy_text() {
  return R"(# The gate's policy. In the project's folder, run it with: hostfit gate .
format = 1

# Where the project must import: names (see `hostfit targets`) such as "python:3.12-slim", profiles, images, or
# tables such as { name = "ubuntu:22.04", python = "3.12", gpu = "A100", driver = "535" }.
targets = ["host"]

# Whether an unknown stops it: "block" or "allow".
unknown = "block"
)";
}

std::string dependency_waiver_text() {
  return R"(
# To check the imports whole, give the gate a lock or requirements too, or set `dependencies`. Then remove this.
[[waivers]]
rule = "module-not-supplied"
reason = "dependencies are not checked"
)";
}

}  // namespace hostfit
