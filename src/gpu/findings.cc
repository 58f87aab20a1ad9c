#include "gpu/findings.h"

#include <fmt/format.h>

#include "gpu/cuda/checks.h"
#include "gpu/rocm/checks.h"
#include "gpu_facts/cuda/kernel_fit.h"
#include "gpu_facts/rocm/rocm_files.h"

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

enum class Vendor { kNvidia, kAmd };

bool has_only_other_vendor(const GpuHost& host, Vendor built_for) {
  return built_for == Vendor::kNvidia ? !host.has_gpu() && !host.amd_gpus.empty()
                                      : host.has_gpu() && host.amd_gpus.empty();
}

void say_other_vendor(const GpuHost& host, Vendor built_for, Diagnostic& finding) {
  const bool is_cuda = built_for == Vendor::kNvidia;
  finding.message = is_cuda ? fmt::format("is built for NVIDIA's CUDA, and this target's GPU is AMD's {}",
                                          host.amd_gpus.front().text())
                            : fmt::format("is built for AMD's ROCm, and this target's GPU is NVIDIA's{}",
                                          host.gpus.empty() ? "" : " " + host.gpus.front().text());
  finding.fixes = {fix::other_build(is_cuda ? "use a build for ROCm" : "use a build for CUDA")};
  finding.concerns.insert(HostPart::kGpu);
}

// For a user of one vendor's runtime that no GPU serves.
Diagnostic not_served(const GpuHost& host, Vendor built_for, const Attempt& attempt, const std::string& path,
                      bool is_alone) {
  const bool is_cuda = built_for == Vendor::kNvidia;
  if (is_alone && has_only_other_vendor(host, built_for)) {
    Diagnostic finding = gpu_failure("gpu-vendor-mismatch", attempt, path);
    say_other_vendor(host, built_for, finding);
    // A desktop's GPU may be there only to draw the screen.
    const bool is_for_compute =
        is_cuda ? host.amd_gpus_given || std::ranges::any_of(host.amd_gpus, &AmdGpu::is_for_data_centres)
                : host.gpus_given || host.driver_given ||
                      std::ranges::count(host.gpus, "datacenter", &Gpu::market) != 0;
    if (!is_for_compute) soften(finding, {Loss::Kind::kCallersOfComponent, is_cuda ? "CUDA" : "ROCm"});
    return finding;
  }
  const bool hides_them = is_cuda ? host.has_gpu() : !host.amd_gpus.empty();
  const bool has_any = host.has_gpu() || !host.amd_gpus.empty();
  Diagnostic note = gpu_risk("gpu-not-checked", path, Severity::kNote);
  note.message =
      fmt::format("it uses {}, and this target {}, so only the load was judged", is_cuda ? "CUDA" : "ROCm",
                  !hides_them ? (has_any ? "has no GPU for that" : "has no GPU")
                  : is_cuda   ? "hides its GPUs with CUDA_VISIBLE_DEVICES"
                              : "hides its GPUs with a variable");
  note.fixes = {fix::in_request(is_cuda ? "name a GPU and driver, as in --gpu H100 --driver 570"
                                        : "name a GPU, as in --gpu MI300X")};
  return note;
}

}  // namespace

Diagnostics check_gpu_use(const GpuCase& evidence) {
  const Deployment& deployment = evidence.deployment;
  const GpuHost& host = deployment.target().gpu;
  const GpuUse& use = evidence.gpu;
  const std::vector<BroughtFile> rocm = rocm_files_of(evidence.simulation);
  Diagnostics findings = check_container_start(deployment);
  const auto add = [&](Diagnostics more) { std::ranges::move(more, std::back_inserter(findings)); };

  if (use.access == GpuAccess::kUsable) {
    const DriverCheck driver = check_driver(evidence);
    add(driver.findings);
    add(check_kernels(evidence, driver));
  } else if (!use.first_user.empty()) {
    add({not_served(host, Vendor::kNvidia, *use.first_attempt, use.first_user, rocm.empty())});
  }
  add(check_cuda_libraries(evidence));

  if (rocm.empty()) return findings;
  if (const std::vector<VisibleGpu> gpus = visible_amd_gpus(deployment.target()); !gpus.empty()) {
    add(check_hip_code(deployment, rocm, gpus));
    add(check_rocm_data(deployment, rocm, gpus));
  } else {
    add({not_served(host, Vendor::kAmd, *rocm.front().attempt, rocm.front().path, use.first_user.empty())});
  }
  return findings;
}

bool explain_other_vendor(const GpuHost& host, const Fault& fault, Diagnostic& finding) {
  const bool is_cuda = cuda_library_named(fault.name).has_value();
  const Vendor built_for = is_cuda ? Vendor::kNvidia : Vendor::kAmd;
  if ((!is_cuda && !rocm_library_named(fault.name)) || !has_only_other_vendor(host, built_for)) return false;
  say_other_vendor(host, built_for, finding);
  return true;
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
