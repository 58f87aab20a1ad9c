#include "diff/differences.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "cpu/requirements.h"
#include "diff/losses.h"
#include "gpu/cuda/needs.h"
#include "gpu/rocm/needs.h"
#include "gpu_facts/rocm/rocm_files.h"
#include "inspect/inspection.h"
#include "inspect/provided.h"

namespace hostfit {
namespace {

// Versions are ordered when they are written alike: "2.31" and "2.36", or ">=3.9" and ">=3.10".
Change change_between(std::string_view first, std::string_view second) {
  const auto lead_of = [](std::string_view text) { return text.substr(0, text.find_first_of("0123456789")); };
  const auto is_version = [&](std::string_view text) {
    return lead_of(text) != text && text.find_first_of("<!, ") == std::string_view::npos;
  };
  if (!is_version(first) || !is_version(second) || lead_of(first) != lead_of(second)) return Change::kOther;
  const int order = compare_versions(second, first);
  return order < 0 ? Change::kOlder : order > 0 ? Change::kNewer : Change::kOther;
}

void add_differences(const std::string& section, const Section& first, const Section& second,
                     std::vector<Difference>& differences) {
  for (const auto& [name, value] : first) {
    const auto other = second.find(name);
    if (other == second.end()) {
      differences.push_back({section, name, Change::kMissing, value});
    } else if (other->second != value) {
      differences.push_back({section, name, change_between(value, other->second), value, other->second});
    }
  }
  for (const auto& [name, value] : second) {
    if (!first.contains(name)) differences.push_back({section, name, Change::kExtra, "", value});
  }
}

Comparison compare_sections(const Sections& first, const Sections& second,
                            bool (*is_worse)(const Difference&)) {
  Comparison comparison;
  for (const auto& [name, facts] : first) {
    const auto other = std::ranges::find(second, name, &Sections::value_type::first);
    if (other != second.end()) add_differences(name, facts, other->second, comparison.differences);
  }
  for (const auto& [mine, theirs] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    for (const auto& [name, facts] : *mine) {
      if (is_capability_section(name) && std::ranges::count(*theirs, name, &Sections::value_type::first) == 0)
        comparison.not_compared.push_back(name);
    }
  }
  for (Difference& difference : comparison.differences) difference.worse = is_worse(difference);
  std::ranges::stable_partition(comparison.differences, &Difference::worse);
  return comparison;
}

Section platform_of(const Distribution& wheel, const Inspection& inspection) {
  Section platform;
  for (const std::string& architecture : inspection.architectures) platform[architecture];
  for (const WheelTag& tag : wheel.tags) {
    const auto linux_tag = tag.linux_platform();
    if (!linux_tag || !linux_tag->libc) continue;
    std::string& least = platform[fmt::format("tag for {}", name_of(*linux_tag->libc))];
    if (least.empty() || VersionLess()(linux_tag->least_version, least)) least = linux_tag->least_version;
  }
  if (!wheel.requires_python.empty()) platform["Python"] = wheel.requires_python;
  return platform;
}

Section gpu_demands_of(const Input& input, Session& session) {
  const GpuNeeds needs = gpu_needs_of(input, session);
  Section demands;
  if (!needs.minimum_driver.empty()) demands["minimum driver"] = needs.minimum_driver;
  for (const GpuCoverage& gpu : needs.coverage) {
    if (gpu.support == GpuSupport::kNone) demands["no kernel for " + gpu.target];
  }
  for (const GpuCoverage& gpu : rocm_needs_of(input, session).coverage) {
    if (gpu.support == GpuSupport::kNone) demands["no kernel for " + gpu.target];
  }
  return demands;
}

Sections wheel_sections(const InputPointer& pointer, const Inspection& inspection, Session& session) {
  const Input& input = *pointer;
  Section levels;
  for (const CpuRequirements& cpu : cpu_requirements_of(pointer, session)) {
    if (!cpu.in_use.name.empty()) levels[cpu.architecture] = cpu.in_use.name;
  }
  const Distribution wheel = input.awaits_installer ? *input.to_install() : Distribution();
  Section versions;
  for (const VersionFamily& family : inspection.version_families)
    versions[family.name] = split_version_name(family.versions.front().name).second;
  Section outside;
  for (const LibraryNeed& library : inspection.outside_libraries) outside[library.name];
  Section dependencies;
  for (const Requirement& requirement : wheel.requirements) {
    if (!has_text(requirement.marker, "extra")) dependencies[requirement.name] = requirement.specifier;
  }
  for (const Strings& alternatives : input.declared.dependencies) dependencies[join(alternatives, " | ")];
  Section platform = platform_of(wheel, inspection);
  if (!input.declared.least_glibc.empty()) platform["declared glibc"] = input.declared.least_glibc;
  Section bundled;
  for (const NativeFile& file : input.main_native_files()) {
    if (file.kind != NativeFile::Kind::kLibrary) continue;
    std::string& copies = bundled[library_stem(base_name(file.path))];
    const std::string_view number = cut(base_name(file.path), ".so.").second;
    copies += fmt::format("{}{}{}({} bytes)", copies.empty() ? "" : " and ", number,
                          number.empty() ? "" : " ", file.facts->size);
  }
  return {{"versions", versions},
          {"platform", platform},
          {"CPU level", levels},
          {"outside libraries", outside},
          {"GPU", gpu_demands_of(input, session)},
          {"dependencies", dependencies},
          {"bundled libraries", bundled}};
}

// The libraries that the files load on either host, and the parts of the second that give them trouble.
struct Relevance {
  std::set<std::string> libraries;
  std::set<HostPart> parts;

  bool includes(const Difference& difference) const {
    const std::string& section = difference.section;
    if (section == "libraries") return libraries.contains(difference.name);
    if (section == "preloads") return true;
    if (section == "environment") return difference.name.starts_with("LD_");
    if (section == "libc") return parts.contains(HostPart::kLibc);
    if (section == "C++ runtime") return parts.contains(HostPart::kCppRuntime);
    if (section == "Python") return parts.contains(HostPart::kPython);
    if (section.starts_with("CPU")) return parts.contains(HostPart::kCpu);
    if (section.starts_with("GPU"))
      return libraries.contains("libcuda.so.1") ||
             std::ranges::any_of(libraries,
                                 [](const auto& name) { return rocm_library_named(name).has_value(); }) ||
             parts.contains(HostPart::kGpu);
    if (section == "kernel") return parts.contains(HostPart::kPageSize);
    return section == "noexec mounts" && parts.contains(HostPart::kMounts);
  }
};

}  // namespace

Comparison compare_hosts(const Sections& first, const Sections& second) {
  return compare_sections(first, second, [](const Difference& each) {
    return is_capability_section(each.section) &&
           (each.change == Change::kMissing || each.change == Change::kOlder);
  });
}

Comparison compare_wheels(const InputPointer& first, const InputPointer& second, Session& session) {
  const Inspection before = inspect_input(*first);
  Comparison comparison =
      compare_sections(wheel_sections(first, before, session),
                       wheel_sections(second, inspect_input(*second), session), [](const Difference& each) {
                         return each.section != "bundled libraries" &&
                                (each.change == Change::kExtra || each.change == Change::kNewer);
                       });
  // A wheel and a package lay their files out differently.
  if (!before.provides || first->awaits_installer != second->awaits_installer) return comparison;
  constexpr std::array kSections = {"modules", "extensions", "entry points", "own libraries", "symbols"};
  std::vector<Difference> losses;
  for (const Gone& gone : gone_from(*second, *before.provides)) {
    for (const std::string& name : gone.names)
      losses.push_back(
          {kSections.at(static_cast<size_t>(gone.kind)), name, Change::kMissing, gone.library, "", true});
  }
  comparison.differences.insert(comparison.differences.begin(), losses.begin(), losses.end());
  return comparison;
}

void keep_relevant(const std::vector<const Assessment*>& on_first,
                   const std::vector<const Assessment*>& on_second, Comparison& comparison) {
  Relevance relevance;
  for (const auto* results : {&on_first, &on_second}) {
    for (const Assessment* result : *results) {
      for (const Assessment::TreeNode& node : result->tree) relevance.libraries.insert(node.edge.name);
    }
  }
  for (const Assessment* result : on_second) {
    for (const Diagnostic& finding : result->diagnostics) {
      if (finding.severity != Severity::kNote)
        relevance.parts.insert(finding.concerns.begin(), finding.concerns.end());
    }
  }
  std::erase_if(comparison.differences, [&](const Difference& each) { return !relevance.includes(each); });
  std::erase_if(comparison.not_compared,
                [](const std::string& name) { return name == "toolchain" || name == "headers"; });
}

}  // namespace hostfit
