#include "diff/differences.h"

#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "gpu/cuda/needs.h"
#include "inspect/inspection.h"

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

// "libgfortran-040039e1-0352e75f.so.5.0.0" gives "libgfortran": auditwheel adds a hash at each repair.
std::string library_stem(std::string_view file_name) {
  constexpr size_t kHash = 8;
  std::string_view stem = cut(file_name, ".so").first;
  Strings parts;
  for (const std::string_view part : split(stem, "-")) {
    const std::string_view word = cut(part, ".").first;
    if (word.size() == kHash && word.find_first_not_of("0123456789abcdef") == std::string_view::npos) break;
    parts.emplace_back(part);
  }
  return parts.empty() ? std::string(stem) : join(parts, "-");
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

Section gpu_demands_of(const Input& input) {
  const GpuNeeds needs = gpu_needs_of(input);
  Section demands;
  if (!needs.minimum_driver.empty()) demands["minimum driver"] = needs.minimum_driver;
  for (const GpuCoverage& gpu : needs.coverage) {
    if (gpu.support == "none") demands["no kernel for " + gpu.target];
  }
  return demands;
}

Sections wheel_sections(const Input& input) {
  const Inspection inspection = inspect_input(input);
  const Distribution& wheel = input.distributions.front();
  Section versions;
  for (const VersionFamily& family : inspection.version_families)
    versions[family.name] = split_version_name(family.versions.front().name).second;
  Section outside;
  for (const LibraryNeed& library : inspection.outside_libraries) outside[library.name];
  Section dependencies;
  for (const Requirement& requirement : wheel.requirements) {
    if (!has_text(requirement.marker, "extra")) dependencies[requirement.name] = requirement.specifier;
  }
  Section bundled;
  for (const NativeFile& file : input.native_files()) {
    if (file.kind != NativeFile::Kind::kLibrary) continue;
    std::string& copies = bundled[library_stem(base_name(file.path))];
    const std::string_view number = cut(base_name(file.path), ".so.").second;
    copies += fmt::format("{}{}{}({} bytes)", copies.empty() ? "" : " and ", number,
                          number.empty() ? "" : " ", file.facts->size);
  }
  return {{"versions", versions},         {"platform", platform_of(wheel, inspection)},
          {"outside libraries", outside}, {"GPU", gpu_demands_of(input)},
          {"dependencies", dependencies}, {"bundled libraries", bundled}};
}

// What the files met on the second host, and the libraries that they load on either.
struct Bearing {
  std::set<std::string> libraries;
  std::vector<const Finding*> findings;

  bool is_told(std::initializer_list<std::string_view> topics) const {
    return std::ranges::any_of(findings, [&](const Finding* finding) {
      return std::ranges::any_of(topics, [&](std::string_view topic) {
        return has_text(finding->rule, topic) || has_text(finding->message, topic) ||
               has_text(finding->cause, topic);
      });
    });
  }

  bool includes(const Difference& difference) const {
    const std::string& section = difference.section;
    if (section == "libraries") return libraries.contains(difference.name);
    if (section == "preloads") return true;
    if (section == "environment") return difference.name.starts_with("LD_");
    if (section == "libc") return is_told({"glibc", "musl", "wrong-architecture"});
    if (section == "C++ runtime") return is_told({"libstdc++", "libgcc_s"});
    if (section == "Python") return is_told({"Python"});
    if (section.starts_with("CPU")) return is_told({"CPU", "cpu"});
    if (section.starts_with("GPU"))
      return libraries.contains("libcuda.so.1") || is_told({"GPU", "CUDA", "driver"});
    if (section == "kernel") return is_told({"page-alignment"});
    return section == "noexec mounts" && is_told({"noexec"});
  }
};

}  // namespace

Comparison compare_hosts(const Sections& first, const Sections& second) {
  return compare_sections(first, second, [](const Difference& each) {
    return is_capability_section(each.section) &&
           (each.change == Change::kMissing || each.change == Change::kOlder);
  });
}

Comparison compare_wheels(const Input& first, const Input& second) {
  return compare_sections(wheel_sections(first), wheel_sections(second), [](const Difference& each) {
    return each.section != "bundled libraries" &&
           (each.change == Change::kExtra || each.change == Change::kNewer);
  });
}

void keep_relevant(const std::vector<const Result*>& on_first, const std::vector<const Result*>& on_second,
                   Comparison& comparison) {
  Bearing bearing;
  for (const auto* results : {&on_first, &on_second}) {
    for (const Result* result : *results) {
      for (const LoadNode& node : result->tree) bearing.libraries.insert(node.name);
    }
  }
  for (const Result* result : on_second) {
    for (const Finding& finding : result->findings) {
      if (finding.severity != Severity::kNote) bearing.findings.push_back(&finding);
    }
  }
  std::erase_if(comparison.differences, [&](const Difference& each) { return !bearing.includes(each); });
  std::erase_if(comparison.not_compared,
                [](const std::string& name) { return name == "toolchain" || name == "headers"; });
}

}  // namespace hostfit
