#include "gpu/findings.h"

#include <fmt/format.h>

#include "base/path.h"
#include "gpu/cuda/checks.h"
#include "gpu_facts/cuda/kernel_fit.h"

namespace hostfit {
namespace {

std::string least_driver_of_all(const GpuUse& use, const std::vector<Gpu>& gpus) {
  std::string least;
  for (const LoadedCudaFile& file : use.files) {
    if (!file.uses_cuda()) continue;
    least = std::max(least, least_driver(*file.object, *file.facts, {}), VersionLess());
    for (const Gpu& gpu : gpus) {
      const KernelFit fit = fit_kernels(*file.object, *file.facts, gpu.sm);
      least = std::max(least, least_driver(*file.object, *file.facts, fit), VersionLess());
    }
  }
  for (const Gpu& gpu : gpus) {
    if (gpu.first_cuda) least = std::max(least, driver_of(*gpu.first_cuda), VersionLess());
  }
  return least;
}

}  // namespace

Finding gpu_failure(std::string rule, const Attempt& attempt, const std::string& path, CudaError error) {
  Finding finding{.rule = std::move(rule),
                  .severity = attempt.mandatory ? Severity::kError : Severity::kWarning,
                  .stage = attempt.mandatory ? Stage::kFirstGpuUse : Stage::kFeatureUnavailable,
                  .loader_message = error.text,
                  .exception = error.name,
                  .lost = attempt.mandatory ? "" : attempt.lost,
                  .files = {path},
                  .through = attempt.through};
  add_once(finding.through, normal_path(attempt.path));
  add_once(finding.through, path);
  return finding;
}

Finding gpu_unknown(std::string rule, const Attempt& attempt, const std::string& path) {
  Finding finding = gpu_failure(std::move(rule), attempt, path);
  if (finding.severity == Severity::kError) finding.severity = Severity::kUnknown;
  return finding;
}

Finding gpu_risk(std::string rule, const std::string& path, Severity severity) {
  return {.rule = std::move(rule),
          .severity = severity,
          .stage = Stage::kRisk,
          .files = path.empty() ? Strings() : Strings{path}};
}

void add_or_merge(Finding finding, Findings& findings) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& each) {
    return each.rule == finding.rule && each.severity <= finding.severity && each.message == finding.message;
  });
  if (same == findings.end()) return findings.push_back(std::move(finding));
  for (const std::string& path : finding.files) add_once(same->files, path);
}

std::string upgrade_driver(const std::string& version) {
  return version.empty() ? "upgrade the driver" : fmt::format("upgrade the driver to {} or newer", version);
}

void check_gpu_use(const Evidence& evidence, Findings& findings) {
  const GpuUse& use = evidence.gpu;
  if (use.no_gpu.empty()) {
    check_kernels(evidence, check_driver(evidence, findings), findings);
  } else if (!use.first_user.empty()) {
    Finding note = gpu_risk("gpu-not-checked", use.first_user, Severity::kNote);
    note.message = fmt::format("it uses CUDA, and this target {}, so only the load was judged", use.no_gpu);
    note.fixes = {"name a GPU and driver, as in --gpu H100 --driver 570"};
    findings.push_back(std::move(note));
  }
  check_cuda_libraries(evidence, findings);
}

void describe_gpus(const Evidence& evidence, Result& result) {
  const GpuHost& host = evidence.deployment.target().gpu;
  const GpuUse& use = evidence.gpu;
  for (const Gpu& gpu : host.gpus) add_once(result.target.gpus, gpu.text());
  if (host.driver) result.target.driver = host.driver->version;
  if (!use.no_gpu.empty() || use.first_user.empty()) return;

  const bool has_code =
      std::ranges::any_of(use.files, [](const CudaFile& file) { return file.facts->has_code(); });
  if (host.gpus.empty() && has_code)
    result.assumptions.emplace_back("the GPU is one that it has code for (--gpu)");
  const bool libcuda_tells = use.driver && use.driver->found && !use.driver->found->version.empty();
  if (host.driver || libcuda_tells) return;
  const std::string least = least_driver_of_all(use, host.gpus);
  result.assumptions.push_back(
      fmt::format("the driver is {} (--driver)", least.empty() ? "new enough" : least + " or newer"));
}

}  // namespace hostfit
