#include <fmt/format.h>

#include "gpu_facts/gpu.h"
#include "gpu_facts/rocm/amd_gpu.h"
#include "policy/judgement.h"

namespace hostfit {
namespace {

// "GLIBC_2.28", "x86-64-v3", "driver 535".
std::string level_text(const std::string& key, const std::string& level) {
  if (key.starts_with("CPU ")) return level;
  return level.empty() ? key : key + (key == "driver" ? " " : "_") + level;
}

// A ceiling of driver 535 allows all of that branch.
bool exceeds(const std::string& key, const std::string& level, const std::string& limit) {
  return (key == "driver" ? compare_common_parts(level, limit) : compare_versions(level, limit)) > 0;
}

// Names the files and symbols that go above the limit.
Diagnostic excess(const char* rule, const Inspection& inspection, const std::string& key,
                  const std::string& limit) {
  Diagnostic finding{.rule = rule, .stage = Stage::kRisk};
  for (const VersionFamily& family : inspection.version_families) {
    for (const VersionNeed& need : family.versions) {
      if (family.name != key || (!limit.empty() && !VersionLess()(level_text(key, limit), need.name)))
        continue;
      for (const std::string& file : need.files) add_once(finding.files, file);
      finding.symbols.insert(finding.symbols.end(), need.symbols.begin(), need.symbols.end());
    }
  }
  for (const CpuRequirements& cpu : inspection.cpu) {
    if (key != "CPU " + cpu.architecture) continue;
    for (const auto* uses : {&cpu.required_at_load, &cpu.required_in_use}) {
      for (const CpuFeatureUse& use : *uses) add_once(finding.files, use.evidence.file);
    }
  }
  for (const CudaFileNeeds& file : inspection.cuda.files) {
    if (key == "driver" && exceeds(key, file.minimum_driver, limit)) finding.files.push_back(file.path);
  }
  return finding;
}

void judge_ceilings(const Policy& policy, const Inspection& inspection, const Needs& needs,
                    Assessment& result) {
  for (const auto& [key, limit] : policy.ceilings) {
    const auto level = needs.levels.find(key);
    if (level == needs.levels.end() || !exceeds(key, level->second, limit)) continue;
    Diagnostic& finding = result.diagnostics.emplace_back(excess("ceiling-exceeded", inspection, key, limit));
    finding.message = fmt::format("needs {}, and the ceiling is {}", level_text(key, level->second),
                                  level_text(key, limit));
    finding.fixes = {fix::rebuild(key.starts_with("CPU ") ? "lower -march" : "build with an older toolchain"),
                     fix::in_request("raise the ceiling in " + policy.path)};
  }
}

Diagnostic library_finding(const char* rule, const LibraryNeed& library, std::string_view why) {
  return {.rule = rule,
          .stage = Stage::kRisk,
          .message = fmt::format("needs {}, {}", library.name, why),
          .files = library.needed_by,
          .through = {ChainStep::file(library.name)},
          .fixes = {fix::rebuild("link it statically or bundle it")}};
}

void judge_libraries(const Strings& allowed, const Inspection& inspection, Assessment& result) {
  for (const LibraryNeed& library : inspection.outside_libraries) {
    const auto allows = [&](const std::string& pattern) { return matches_pattern(pattern, library.name); };
    if (is_core_library(library.name) || std::ranges::any_of(allowed, allows)) continue;
    result.diagnostics.push_back(
        library_finding("library-not-allowed", library, "which is not in allowed-libraries"));
  }
}

// Of the vendor of that GPU.
const std::vector<GpuCoverage>& coverage_for(const std::string& name, const Inspection& inspection) {
  return find_amd_gpu(name) ? inspection.rocm.coverage : inspection.cuda.coverage;
}

void judge_gpus(const Strings& wanted, const Inspection& inspection, Assessment& result) {
  for (const std::string& name : wanted) {
    const auto amd = find_amd_gpu(name);
    const Gpu gpu = amd ? Gpu() : find_gpu(name);
    const auto& all = coverage_for(name, inspection);
    const auto coverage = std::ranges::find(all, amd ? amd->target.processor : fmt::format("sm_{}", gpu.sm),
                                            &GpuCoverage::target);
    // The coverage is for the usual setting of xnack.
    const bool known = coverage != all.end() && coverage->support != GpuSupport::kUnknown &&
                       !(amd && amd->target.xnack == true);
    // An input without device code, such as a pure helper in the same folder, has nothing to cover.
    if (all.empty() || (known && coverage->runs())) continue;
    result.diagnostics.push_back(
        {.rule = "gpu-not-covered",
         .severity = known ? Severity::kError : Severity::kUnknown,
         .stage = Stage::kFirstGpuUse,
         .message = fmt::format("{} code for {}, which the policy asks for", known ? "has no" : "may have no",
                                amd ? amd->text() : gpu.text()),
         .fixes = {
             fix::rebuild(amd ? "build with --offload-arch=" + amd->target.processor
                              : fmt::format("build with -gencode arch=compute_{0},code=sm_{0}", gpu.sm))}});
  }
}

void judge_against(const Needs& before, const Inspection& inspection, const Needs& needs,
                   Assessment& result) {
  const size_t first = result.diagnostics.size();
  for (const auto& [key, level] : needs.levels) {
    const auto old = before.levels.find(key);
    const bool is_new = old == before.levels.end();
    if (is_new ? key.starts_with("CPU ") : !exceeds(key, level, old->second)) continue;
    Diagnostic& finding = result.diagnostics.emplace_back(
        excess("baseline-exceeded", inspection, key, is_new ? "" : old->second));
    finding.message = fmt::format("needs {}, and {} {}", level_text(key, level), before.label,
                                  is_new ? "did not" : "needed " + level_text(key, old->second));
  }
  for (const LibraryNeed& library : inspection.outside_libraries) {
    // The C library's parts come together, so needing one more of them asks nothing new.
    const bool comes_with_libc = is_core_library(library.name) && !is_cpp_runtime(library.name);
    if (comes_with_libc || before.libraries.contains(library.name)) continue;
    result.diagnostics.push_back(
        library_finding("baseline-exceeded", library, "and " + before.label + " did not"));
  }
  Strings dropped;
  std::ranges::set_difference(before.gpus, needs.gpus, std::back_inserter(dropped));
  if (!dropped.empty()) {
    result.diagnostics.push_back(
        {.rule = "baseline-exceeded",
         .stage = Stage::kRisk,
         .message = fmt::format("no longer runs on {}, as {} did", list_in_words(dropped), before.label)});
  }
  for (size_t index = first; index < result.diagnostics.size(); ++index)
    result.diagnostics[index].fixes.emplace_back(
        fix::in_request("accept the change by renewing the baseline"));
}

// What is no wheel has no name or tags, so its platform is all that pairs it.
const Needs* unnamed_baseline_for(const Needs& needs, const std::vector<Needs>& baseline) {
  // Of several, the one that needed the newest C library.
  const auto likeness = [&](const Needs& each) {
    const auto glibc = each.levels.find("GLIBC");
    return fmt::format("{:d} {}", each.platform == needs.platform,
                       glibc == each.levels.end() ? "" : glibc->second);
  };
  const Needs* before = nullptr;
  for (const Needs& each : baseline) {
    if (!each.build.project.empty() || (each.platform != needs.platform && !trim(each.platform).empty()))
      continue;
    if (!before || VersionLess()(likeness(*before), likeness(each))) before = &each;
  }
  return before;
}

Diagnostic unpaired_finding(const Needs& needs, const std::vector<Needs>& baseline) {
  const bool is_new_build = std::ranges::any_of(baseline, [&](const Needs& each) {
    return !needs.build.project.empty() && each.build.project == needs.build.project;
  });
  return {.rule = "baseline-missing",
          .severity = is_new_build ? Severity::kNote : Severity::kUnknown,
          .stage = Stage::kRisk,
          .message = is_new_build ? "this build is new, so the baseline has none to compare it with"
                                  : fmt::format("the baseline has no release of it for {}", needs.platform),
          .fixes = {fix::in_request("renew the baseline: hostfit inspect WHEEL... --format json -o FILE")}};
}

// `results` has one for each inspection.
void judge_baseline(const std::vector<Needs>& baseline, const std::vector<InputPointer>& inputs,
                    const std::vector<Inspection>& inspections, const std::vector<Needs>& release,
                    Assessments& results) {
  std::vector<WheelBuild> olds, news;
  std::ranges::transform(baseline, std::back_inserter(olds), &Needs::build);
  std::ranges::transform(release, std::back_inserter(news), &Needs::build);
  const BuildPairs pairs = pair_builds(olds, news);
  for (size_t index = 0; index < release.size(); ++index) {
    const Needs& needs = release[index];
    const auto paired = pairs.predecessors[index];
    const Needs* before = needs.build.project.empty() ? unnamed_baseline_for(needs, baseline)
                          : paired                    ? &baseline[*paired]
                                                      : nullptr;
    if (before) {
      judge_against(*before, inspections[index], needs, results[index]);
      const auto input = std::ranges::find(inputs, inspections[index].input, &Input::given);
      if (input != inputs.end()) judge_losses(*before, **input, results[index]);
    } else if (!inspections[index].files.empty()) {
      results[index].diagnostics.push_back(unpaired_finding(needs, baseline));
    }
  }
  // One baseline may serve several projects, which are released apart.
  std::map<size_t, std::pair<const Needs*, Strings>> lost;
  for (const auto& [old, tags] : pairs.lost) {
    const auto first = std::ranges::find(news, olds[old].project, &WheelBuild::project);
    if (first == news.end() || first->project.empty()) continue;
    auto& [before, all] = lost[first - news.begin()];
    before = &baseline[old];
    for (const std::string& tag : tags) add_once(all, tag);
  }
  for (const auto& [index, builds] : lost)
    results[index].diagnostics.push_back(lost_builds_finding(*builds.first, builds.second));
}

Assessment judge_input(const Policy& policy, const Inspection& inspection, const Needs& needs) {
  Assessment result{.subject = inspection.subject,
                    .inputs = {inspection.input},
                    .action = Action::kPolicy,
                    .files_loaded = inspection.files.size()};
  judge_ceilings(policy, inspection, needs, result);
  if (policy.allowed_libraries) judge_libraries(*policy.allowed_libraries, inspection, result);
  judge_gpus(policy.gpus, inspection, result);
  return result;
}

}  // namespace

Assessments judge_limits(const Policy& policy, const std::vector<InputPointer>& inputs,
                         const std::vector<Inspection>& inspections, const std::vector<Needs>& baseline) {
  Assessments results;
  std::vector<Needs> release;
  for (const Inspection& inspection : inspections)
    results.push_back(judge_input(policy, inspection, release.emplace_back(needs_of(inspection))));
  if (!policy.baseline.empty()) judge_baseline(baseline, inputs, inspections, release, results);
  const auto lacks_code = [&](const std::string& name) {
    return std::ranges::all_of(inspections,
                               [&](const Inspection& each) { return coverage_for(name, each).empty(); });
  };
  if (const auto name = std::ranges::find_if(policy.gpus, lacks_code);
      name != policy.gpus.end() && !results.empty()) {
    results.back().diagnostics.push_back(
        {.rule = "gpu-not-covered",
         .stage = Stage::kFirstGpuUse,
         .message = fmt::format("the policy asks for {}, and there is no {} code at all", *name,
                                find_amd_gpu(*name) ? "ROCm" : "CUDA")});
  }
  return results;
}

}  // namespace hostfit
