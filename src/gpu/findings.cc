#include "gpu/findings.h"

#include <fmt/format.h>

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

Diagnostics check_gpu_use(const GpuCase& evidence) {
  Diagnostics findings;
  const GpuUse& use = evidence.gpu;
  if (use.access == GpuAccess::kUsable) {
    const DriverCheck driver = check_driver(evidence);
    findings = driver.findings;
    std::ranges::move(check_kernels(evidence, driver), std::back_inserter(findings));
  } else if (!use.first_user.empty()) {
    Diagnostic note = gpu_risk("gpu-not-checked", use.first_user, Severity::kNote);
    note.message = fmt::format(
        "it uses CUDA, and this target {}, so only the load was judged",
        use.access == GpuAccess::kNoGpu ? "has no GPU" : "hides its GPUs with CUDA_VISIBLE_DEVICES");
    note.fixes = {fix::in_request("name a GPU and driver, as in --gpu H100 --driver 570")};
    findings.push_back(std::move(note));
  }
  std::ranges::move(check_cuda_libraries(evidence), std::back_inserter(findings));
  return findings;
}

Strings gpu_assumptions(const GpuCase& evidence) {
  const GpuHost& host = evidence.deployment.target().gpu;
  const GpuUse& use = evidence.gpu;

  if (use.access != GpuAccess::kUsable || use.first_user.empty()) return {};
  Strings assumptions;

  const bool has_code =
      std::ranges::any_of(use.files, [](const CudaFile& file) { return file.facts->has_code(); });
  if (host.gpus.empty() && has_code) assumptions.emplace_back("the GPU is one that it has code for (--gpu)");
  const bool libcuda_tells = use.driver && use.driver->found && !use.driver->found->version.empty();
  if (host.driver || libcuda_tells) return assumptions;
  const std::string least = least_driver_of_all(use, host.gpus);
  assumptions.push_back(
      fmt::format("the driver is {} (--driver)", least.empty() ? "new enough" : least + " or newer"));
  return assumptions;
}

}  // namespace hostfit
