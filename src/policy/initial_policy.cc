// `gate --init`: a policy that holds the line where the wheels at hand stand, and hides no fault of theirs.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/data.h"
#include "gpu_facts/gpu_stack.h"
#include "packaging/dependencies.h"
#include "policy/judgement.h"
#include "target/core_libraries.h"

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

// Whether the core runtime of each release that the input names has it, as it has zlib.
bool is_on_each_release(const std::string& library, const Inspection& inspection) {
  return !inspection.oldest_releases.empty() &&
         std::ranges::all_of(inspection.oldest_releases, [&](const std::string& name) {
           const Architecture* architecture = find_architecture(inspection.architectures.front());
           const Release* release = architecture ? find_release(name, *architecture) : nullptr;
           return release && core_libraries(*release).contains(library);
         });
}

// Unlike an allowed library, a waived one is still audited, checked on each target and shown in the report.
std::string runtime_waivers_text(const std::set<std::string>& libraries) {
  std::string text;
  for (const std::string& name : libraries) {
    text += fmt::format(R"(
[[waivers]]
rule = "library-not-allowed"
match = "{}"
reason = "it is part of the core runtime of each target"
)",
                        name);
  }
  return text;
}

}  // namespace

Strings initial_targets(const std::vector<Inspection>& inspections) {
  const Strings releases = common_releases(inspections);
  return releases.empty() ? Strings{"host"} : releases;
}

std::string policy_text_for(const std::vector<Inspection>& inspections, const std::vector<Floor>& floors) {
  std::map<std::string, std::string> levels;
  const auto raise = [&](const std::string& key, const std::string& level) {
    levels[key] = std::max(levels[key], level, VersionLess());
  };
  for (const Floor& floor : floors) {
    raise("GLIBC", floor.glibc.value);
    raise("GLIBCXX", floor.glibcxx.value);
  }
  std::set<std::string> libraries, unasked, of_runtime;
  std::optional<std::set<std::string, VersionLess>> gpus;
  for (const Inspection& inspection : inspections) {
    const Needs needs = needs_of(inspection);
    // A ceiling binds optional files too, and code that runs after the start.
    for (const auto& [key, level] : needs.levels) raise(key, level);
    for (const std::string& name : needs.libraries) {
      if (is_core_library(name)) continue;
      if (is_gpu_stack_library(name)) {
        libraries.insert(name);
      } else {
        (is_on_each_release(name, inspection) ? of_runtime : unasked).insert(name);
      }
    }
    if (needs.gpus.empty()) continue;
    if (!gpus) gpus.emplace(needs.gpus.begin(), needs.gpus.end());
    std::erase_if(*gpus, [&](const std::string& gpu) { return !needs.gpus.contains(gpu); });
  }
  std::erase_if(of_runtime, [&](const std::string& name) { return unasked.contains(name); });
  const std::string others =
      unasked.empty()
          ? ""
          : fmt::format(
                "# The wheels need these too. Bundle them, or add those that users are to install: {}\n",
                toml_list(unasked));

  std::string text = fmt::format(R"(# The release gate's policy. Run it with: hostfit gate dist/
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
{}
# The last release, as a wheel or as `hostfit inspect --format json` wrote it. To need more, or to lose a part, fails.
# baseline = "baseline.json"
)",
                                 toml_list(initial_targets(inspections)), toml_list(libraries), others);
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
  return text + runtime_waivers_text(of_runtime);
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

Strings declared_dependencies(const std::vector<InputPointer>& inputs) {
  Strings names;
  for (const InputPointer& input : inputs) {
    for (const Distribution& distribution : input->distributions) {
      for (const Requirement& requirement : distribution.requirements) {
        if (!has_text(requirement.marker, "extra")) add_once(names, requirement.name);
      }
    }
  }
  return names;
}

std::string dependency_waivers_text(const Assessments& checks, const Strings& dependencies) {
  std::set<std::string> modules;
  for (const Assessment& check : checks) {
    for (const Diagnostic& finding : check.diagnostics) {
      if (finding.rule == kUnsuppliedModuleRule && finding.severity == Severity::kUnknown)
        modules.insert(finding.about.begin(), finding.about.end());
    }
  }
  std::string text;
  Strings unclaimed;
  for (const std::string& module : modules) {
    // Of several, the shortest name: pydantic rather than pydantic-core.
    std::string source;
    for (const std::string& name : dependencies) {
      if (brings_module(name, module) && (source.empty() || name.size() < source.size())) source = name;
    }
    // The name becomes a pattern.
    if (source.empty() || !std::ranges::all_of(module, [](char c) { return in_word(c) || c == '.'; })) {
      unclaimed.push_back(module);
      continue;
    }
    text += fmt::format(R"(
[[waivers]]
rule = "module-not-supplied"
match = "{}"
dependency = {}
reason = "dependencies are not checked"
)",
                        module, toml_list(source));
  }
  if (!text.empty()) {
    text.insert(0,
                "\n# To check the imports whole, give the gate a lock or requirements too, or set "
                "`dependencies`. Then remove these.");
  }
  if (unclaimed.empty()) return text;
  return text + fmt::format(R"(
# No declared dependency is known to bring these imports, so they stop the gate: {}
# Declare them. For one that a dependency brings under another name, set `dependencies`, or add:
# [[waivers]]
# rule = "module-not-supplied"
# match = "MODULE"
# dependency = "PROJECT"
# reason = "dependencies are not checked"
)",
                            toml_list(unclaimed));
}

}  // namespace hostfit
