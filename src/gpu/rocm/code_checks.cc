// Whether each file has code objects that the GPUs and the HIP runtime can run.
#include <fmt/format.h>

#include "base/path.h"
#include "gpu/rocm/checks.h"
#include "gpu/rocm/kpack_search.h"
#include "gpu_facts/rocm/code_fit.h"
#include "gpu_facts/rocm/rocm_files.h"

namespace hostfit {
namespace {

constexpr GpuError kNoBinary{"hipErrorNoBinaryForGpu",
                             "no kernel image is available for execution on the device"};
constexpr GpuError kInvalidHipImage{"hipErrorInvalidImage", "device kernel image is invalid"};

class HipCodeCheck {
 public:
  HipCodeCheck(const Deployment& deployment, const std::vector<BroughtFile>& files,
               const std::vector<VisibleGpu>& gpus)
      : deployment_(deployment), files_(files), gpus_(gpus) {
    for (const BroughtFile& file : files) {
      const auto library = rocm_library_named(file.facts->soname);
      has_own_user_ |= !library;
      if (library && library->is_runtime())
        runtime_ = version_in_file_name(deployment.files().resolve(file.path).path);
    }
  }

  Diagnostics run() {
    for (const VisibleGpu& gpu : gpus_) {
      if (gpu.has_invalid_override) return {invalid_override(gpu)};
      if (!gpu.override_variable.empty()) report_override(gpu);
    }
    for (const BroughtFile& file : files_) {
      const auto facts = facts_of(file);
      if (!facts->unread.empty()) report_unread(file, facts->unread);
      if (facts->groups.empty() && facts->kpack_paths.empty()) continue;
      for (const VisibleGpu& gpu : gpus_) {
        if (gpu.target.processor.empty()) {
          report_unknown_gpu(file);
        } else if (facts->kpack_paths.empty()) {
          check(file, facts->groups, gpu);
        } else {
          check_kpacks(file, *facts, gpu);
        }
      }
    }
    return std::move(findings_);
  }

 private:
  std::shared_ptr<const HipFacts> facts_of(const BroughtFile& file) const {
    const Resolved found = deployment_.files().resolve(file.path);
    const auto& saved = deployment_.target().gpu.saved_hip_libraries;
    if (const auto kept = saved.find(found.path); kept != saved.end())
      return std::make_shared<const HipFacts>(kept->second);
    return found.is_file() ? hip_facts_of(*found.entry.file, deployment_.session())
                           : std::make_shared<const HipFacts>();
  }

  // A program loads more of ROCm's libraries than it calls.
  void add(const BroughtFile& file, Diagnostic finding) {
    const auto library = rocm_library_named(file.facts->soname);
    if (library && has_own_user_ && finding.stage != Stage::kRisk)
      soften(finding, {Loss::Kind::kCallersOfComponent, library->component});
    add_or_merge(std::move(finding), findings_);
  }

  Diagnostic invalid_override(const VisibleGpu& gpu) const {
    const std::string value = value_in(deployment_.target().environment, gpu.override_variable);
    Diagnostic finding = gpu_failure("gfx-override-invalid", *files_.front().attempt, files_.front().path);
    finding.message =
        fmt::format("{} is not three decimal numbers, as 9.0.10 is for gfx90a", gpu.override_variable);
    finding.loader_message = fmt::format("HSA_OVERRIDE_GFX_VERSION {} is invalid", value);
    finding.fixes = {fix::SetVariable{gpu.override_variable}};
    finding.about = {gpu.override_variable};
    return finding;
  }

  void report_override(const VisibleGpu& gpu) {
    Diagnostic risk = gpu_risk("gfx-overridden", "");
    risk.message = fmt::format("{} makes a {} pass for a {}", gpu.override_variable, gpu.own_processor,
                               gpu.target.processor);
    risk.cause = "it changes the name that is matched, not the hardware, so code that loads may still fault";
    risk.fixes = {fix::other_build("use a build for " + gpu.own_processor)};
    risk.about = {gpu.override_variable, gpu.own_processor};
    add_or_merge(std::move(risk), findings_);
  }

  void report_unread(const BroughtFile& file, const std::string& why) {
    Diagnostic finding = gpu_unknown("device-code-unread", *file.attempt, file.path);
    finding.message = fmt::format("some device code of {} could not be read", file.path);
    finding.cause = why;
    finding.fixes = {fix::other_build("build or download it again")};
    finding.about = {file.path};
    add_or_merge(std::move(finding), findings_);
  }

  void report_unknown_gpu(const BroughtFile& file) {
    Diagnostic finding = gpu_unknown("gpu-unknown", *file.attempt, file.path);
    finding.message = "the kernel does not say which gfx target its AMD GPU has";
    finding.fixes = {fix::in_request("give --gpu gfxNNN; rocminfo tells it")};
    add_or_merge(std::move(finding), findings_);
  }

  void check_kpacks(const BroughtFile& file, const HipFacts& facts, const VisibleGpu& gpu) {
    const KpackSearch search = search_kpacks(deployment_, file.path, facts, gpu.target);
    if (!search.groups.empty()) return check(file, search.groups, gpu);
    if (!search.unread.empty()) return report_unread(file, search.unread);
    // The archives come in wheels of their own, which an environment has or lacks, and a wheel does not show.
    const bool is_installed =
        !deployment_.is_under_test(file.path) || deployment_.artifact().wheels().empty();
    Diagnostic finding = is_installed
                             ? gpu_failure("kernel-missing", *file.attempt, file.path, kInvalidHipImage)
                             : gpu_unknown("kernel-unseen", *file.attempt, file.path);
    finding.message =
        fmt::format("keeps its kernels in kpack archives, and none was found for {}", gpu.text());
    finding.cause =
        search.tried.empty() ? "ROCM_KPACK_DISABLE is set" : "it tries " + list_in_words(search.tried, 3);
    finding.fixes = {search.tried.empty()
                         ? Fix(fix::SetVariable{"ROCM_KPACK_DISABLE"})
                         : fix::other_build(fmt::format("add the package with the device code for {}",
                                                        gpu.target.processor))};
    finding.about = {gpu.text(), "kpack"};
    add(file, std::move(finding));
  }

  void check(const BroughtFile& file, const std::vector<BundleGroup>& groups, const VisibleGpu& gpu) {
    const CodeFit fit = fit_code(groups, gpu.target);
    if (fit.support >= GpuSupport::kUnknown) return report_no_code(file, groups, gpu, fit);
    if (!runtime_takes(file, groups, fit)) return;
    Diagnostic risk = gpu_risk("spirv-jit", file.path);
    risk.fixes = {rebuild_for(gpu)};
    risk.about = {gpu.text()};
    if (fit.support == GpuSupport::kJit) {
      risk.message =
          fmt::format("has no code object for {}, so ROCm compiles its SPIR-V at first use", gpu.text());
      add(file, risk);
    }
    if (fit.covered < fit.total && !rocm_library_named(file.facts->soname)) {
      risk.rule = "kernel-partial";
      risk.about.push_back(file.path);
      risk.message = fmt::format("{} has code for {} in {} of its {} bundles", base_name(file.path),
                                 gpu.text(), fit.covered, fit.total);
      risk.cause =
          "that is fine if it chooses its kernels by GPU; a launch from the others finds no kernel image";
      add(file, std::move(risk));
    }
  }

  static Fix rebuild_for(const VisibleGpu& gpu) {
    return fix::other_build("use a build made with --offload-arch=" + gpu.own_processor);
  }

  void report_no_code(const BroughtFile& file, const std::vector<BundleGroup>& groups, const VisibleGpu& gpu,
                      const CodeFit& fit) {
    const bool certain = fit.support == GpuSupport::kNone;
    Diagnostic finding = certain ? gpu_failure("kernel-missing", *file.attempt, file.path, kNoBinary)
                                 : gpu_unknown("kernel-unseen", *file.attempt, file.path);
    finding.message = certain ? "has no kernel for " + gpu.text()
                              : "hostfit cannot tell whether any of its code fits " + gpu.text();
    finding.cause =
        fmt::format("{} has code for {}", base_name(file.path), join(gfx_targets_of(groups), " "));
    finding.about = {gpu.text()};
    const auto fits = [&](const GfxTarget& target) {
      return fit_code(groups, target).support <= GpuSupport::kJit;
    };
    const bool xnack = gpu.target.xnack.value_or(false);
    if (fits({gpu.target.processor, gpu.target.sramecc, !xnack}))
      finding.fixes.emplace_back(fix::SetVariable{"HSA_XNACK", xnack ? "0" : "1"});
    if (!gpu.override_variable.empty() && fits({gpu.own_processor, gpu.target.sramecc, xnack}))
      finding.fixes.emplace_back(fix::SetVariable{gpu.override_variable});
    // The runtime gives up at the first GPU that has no code, though it is only the processor's own.
    Strings fitting;
    for (const VisibleGpu& other : gpus_) {
      if (fits(other.target)) fitting.push_back(std::to_string(other.index));
    }
    if (!fitting.empty() && !deployment_.target().gpu.amd_gpus_given)
      finding.fixes.emplace_back(fix::SetVariable{"ROCR_VISIBLE_DEVICES", join(fitting, ",")});
    finding.fixes.push_back(
        certain ? rebuild_for(gpu)
                : fix::in_request("name the GPU with its features, as in --gpu gfx90a:sramecc+"));
    add(file, std::move(finding));
  }

  bool runtime_takes(const BroughtFile& file, const std::vector<BundleGroup>& groups, const CodeFit& fit) {
    const auto [least, what] = fit.support == GpuSupport::kJit ? std::pair("6.4", "only SPIR-V")
                               : std::ranges::any_of(groups, &BundleGroup::is_compressed)
                                   ? std::pair("6.2", "compressed bundles")
                               : fit.newest_version >= 6 ? std::pair("6.2", "code objects of version 6")
                               : fit.newest_version == 5 ? std::pair("5.1", "code objects of version 5")
                                                         : std::pair("0", "");
    if (!is_dotted_number(runtime_) || compare_common_parts(runtime_, least) >= 0) return true;
    Diagnostic finding = gpu_failure("rocm-too-old", *file.attempt, file.path);
    finding.message = fmt::format("has {}, which HIP {} cannot load", what, runtime_);
    finding.fixes = {fix::on_target(fmt::format("upgrade ROCm to {} or newer", least)),
                     fix::other_build("use a build for this ROCm")};
    finding.about = {what};
    add(file, std::move(finding));
    return false;
  }

  const Deployment& deployment_;
  const std::vector<BroughtFile>& files_;
  const std::vector<VisibleGpu>& gpus_;
  std::string runtime_;  // HIP's version, by its file's name
  bool has_own_user_ = false;
  Diagnostics findings_;
};

}  // namespace

Diagnostics check_hip_code(const Deployment& deployment, const std::vector<BroughtFile>& files,
                           const std::vector<VisibleGpu>& gpus) {
  return HipCodeCheck(deployment, files, gpus).run();
}

}  // namespace hostfit
