#include "policy/needs.h"

#include <array>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/error.h"
#include "gpu_facts/support_names.h"
#include "isa/features.h"
#include "model/object_facts.h"
#include "packaging/requirement.h"

namespace hostfit {
namespace {

std::vector<GpuCoverage> coverage_in(const nlohmann::json& needs) {
  std::vector<GpuCoverage> all;
  for (const auto& each : needs.at("coverage")) {
    all.push_back({.target = each.at("target")});
    const auto* name = std::ranges::find(kGpuSupportNames, each.at("support").get<std::string>());
    if (name != kGpuSupportNames.end())
      all.back().support = static_cast<GpuSupport>(name - kGpuSupportNames.begin());
  }
  return all;
}

}  // namespace

Needs needs_of(const Inspection& inspection) {
  Needs needs{.label = inspection.subject,
              .platform = join(inspection.architectures, " ") + " " + join(inspection.libcs, " "),
              .provides = inspection.provides};
  if (!inspection.tags.empty()) needs.build.project = normal_project_name(cut(inspection.subject, " ").first);
  for (const std::string& tag : inspection.tags) append_to(needs.build.tags, expand_tags(tag));
  for (const VersionFamily& family : inspection.version_families) {
    needs.levels[family.name] = split_version_name(family.versions.at(0).name).second;
  }
  for (const CpuRequirements& cpu : inspection.cpu) {
    if (!isa::scanned_family_of(cpu.architecture)) needs.levels["CPU " + cpu.architecture] = cpu.in_use.name;
  }
  if (!inspection.cuda.minimum_driver.empty()) needs.levels["driver"] = inspection.cuda.minimum_driver;
  for (const LibraryNeed& library : inspection.outside_libraries) needs.libraries.insert(library.name);
  for (const auto* vendor : {&inspection.cuda.coverage, &inspection.rocm.coverage}) {
    for (const GpuCoverage& coverage : *vendor) {
      if (coverage.runs()) needs.gpus.insert(coverage.target);
    }
  }
  return needs;
}

// Only the fields that `needs_of` reads are filled in.
std::vector<Needs> needs_in_json(std::string_view text) {
  try {
    const auto json = nlohmann::json::parse(without_byte_order_mark(text));
    if (json.at("command") != "inspect") fail("it is not the output of hostfit inspect");
    if (json.at("schema_version") != 1) fail("it was written by a later hostfit");
    if (!json.at("errors").empty()) fail("the inspection in it is incomplete");
    std::vector<Needs> all;
    for (const auto& each : json.at("inspections")) {
      Inspection inspection{.subject = each.at("subject"),
                            .tags = each.at("tags"),
                            .architectures = each.at("architectures"),
                            .libcs = each.at("libcs")};
      for (const auto& family : each.at("version_families")) {
        inspection.version_families.push_back(
            {family.at("name"), {VersionNeed{family.at("versions").at(0).at("name")}}});
      }
      for (const auto& library : each.at("outside_libraries"))
        inspection.outside_libraries.push_back({library.at("name")});
      for (const auto& cpu : each.value("cpu", nlohmann::json::array())) {
        inspection.cpu.push_back(
            {.architecture = cpu.at("architecture"), .in_use = {cpu.at("in_use").at("level")}});
      }
      if (const auto& cuda = each.at("cuda"); cuda.is_object()) {
        if (cuda.at("minimum_driver").is_string()) inspection.cuda.minimum_driver = cuda.at("minimum_driver");
        inspection.cuda.coverage = coverage_in(cuda);
      }
      if (const auto rocm = each.value("rocm", nlohmann::json()); rocm.is_object())
        inspection.rocm.coverage = coverage_in(rocm);
      if (const auto provides = each.find("provides"); provides != each.end()) {
        inspection.provides = {provides->at("modules"), provides->at("extensions"),
                               provides->at("entry_points"), provides->at("exports")};
      }
      all.push_back(needs_of(inspection));
    }
    return all;
  } catch (const nlohmann::json::exception& error) {
    fail("it is not the output of hostfit inspect: {}", error.what());
  }
}

bool is_cpp_runtime(std::string_view name) {
  return name.starts_with("libstdc++.") || name.starts_with("libgcc_s.");
}

bool is_core_library(std::string_view name) {
  constexpr std::array kPrefixes = {"ld-",    "ld64.",  "libc.",       "libm.",
                                    "libdl.", "librt.", "libpthread.", "libutil."};
  return is_cpp_runtime(name) ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace hostfit
