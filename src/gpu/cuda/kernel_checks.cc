// Whether each file has device code that the GPUs and the driver can run.
#include <fmt/format.h>

#include "base/path.h"
#include "gpu/cuda/checks.h"
#include "gpu_facts/cuda/kernel_fit.h"

namespace hostfit {
namespace {

constexpr GpuError kInvalidImage{"cudaErrorInvalidKernelImage", "device kernel image is invalid"};
constexpr GpuError kNoKernelImage{"cudaErrorNoKernelImageForDevice",
                                  "no kernel image is available for execution on the device"};
constexpr GpuError kPtxTooNew{"cudaErrorUnsupportedPtxVersion",
                              "the provided PTX was compiled with an unsupported toolchain."};
constexpr GpuError kJitDisabled{"cudaErrorJitCompilationDisabled", "PTX JIT compilation was disabled"};

class KernelCheck {
 public:
  KernelCheck(const GpuCase& evidence, const DriverCheck& driver)
      : deployment_(evidence.deployment),
        target_(evidence.deployment.target()),
        driver_(driver.driver),
        too_new_files_(driver.too_new_files) {
    for (const LoadedCudaFile& file : evidence.gpu.files) {
      has_own_user_ |= !file.library && file.uses_cuda();
      files_.push_back(&file);
    }
    std::ranges::stable_sort(files_, {}, [](const LoadedCudaFile* file) {
      return std::pair(!file->attempt->is_mandatory(), file->library.has_value());
    });
  }

  Diagnostics run() {
    for (const LoadedCudaFile* file : files_) {
      if (!file->facts->unread.empty()) report_unread(*file);
      if (!file->facts->has_code()) continue;
      for (const Gpu& gpu : target_.gpu.gpus) {
        gpu.sm == 0 ? report_unknown_gpu(*file, gpu) : check(*file, gpu);
      }
      if (target_.gpu.gpus.empty()) check_on_its_own_gpus(*file);
    }
    return std::move(findings_);
  }

 private:
  bool is_set(const std::string& variable) const { return value_in(target_.environment, variable) == "1"; }
  // A program loads more of NVIDIA's libraries than it calls, and asks some only on newer GPUs.
  bool is_helper(const LoadedCudaFile& file) const { return file.library && has_own_user_; }

  void add(const LoadedCudaFile& file, Diagnostic finding) {
    if (is_helper(file) && finding.stage != Stage::kRisk)
      soften(finding, {Loss::Kind::kCallersOfComponent, file.library->component});
    add_or_merge(std::move(finding), findings_);
  }

  static std::string own_code(const CudaFacts& facts) {
    const Strings cubins = targets_of(facts, DeviceCode::Kind::kCubin);
    const Strings ptx = targets_of(facts, DeviceCode::Kind::kPtx);
    return fmt::format("{} and {}", cubins.empty() ? "no cubin" : "cubins for " + join(cubins, " "),
                       ptx.empty() ? "no PTX" : "PTX for " + join(ptx, " "));
  }

  static Fix rebuild_for(const LoadedCudaFile& file, const Gpu& gpu) {
    const bool needs_newer = gpu.first_cuda > file.facts->toolkit && file.facts->toolkit;
    if (file.library)
      return fix::other_build(
          fmt::format("use a release of {} that supports sm_{}", file.library->component, gpu.sm));
    // CUDA 13 builds for nothing before Turing, and was the first to call Thor sm_110.
    const std::string toolkit = gpu.sm < 75 && file.facts->toolkit >= CudaVersion{13, 0}
                                    ? " and CUDA 12 or older"
                                : gpu.sm == 110 ? " and CUDA 13.0 or newer"
                                : needs_newer   ? fmt::format(" and CUDA {} or newer", gpu.first_cuda->text())
                                                : "";
    return fix::other_build(
        fmt::format("use a build made with -gencode arch=compute_{0},code=sm_{0}{1}", gpu.sm, toolkit));
  }

  void report_unread(const LoadedCudaFile& file) {
    Diagnostic finding = gpu_unknown("device-code-unread", *file.attempt, file.path);
    finding.message = fmt::format("some device code of {} could not be read", file.path);
    finding.cause = file.facts->unread;
    finding.fixes = {fix::other_build("build or download it again")};
    finding.about = {file.path};
    add_or_merge(std::move(finding), findings_);
  }

  void report_unknown_gpu(const LoadedCudaFile& file, const Gpu& gpu) {
    Diagnostic finding = gpu_unknown("gpu-unknown", *file.attempt, file.path);
    finding.message = fmt::format("the compute capability of '{}' is not known", gpu.name);
    finding.fixes = {
        fix::in_request("give --gpu sm_XX; nvidia-smi --query-gpu=compute_cap --format=csv tells it")};
    finding.about = {gpu.name};
    add_or_merge(std::move(finding), findings_);
  }

  // With a driver and no GPU, what holds on the best GPU for the file holds on all.
  void check_on_its_own_gpus(const LoadedCudaFile& file) {
    const auto rank = [&](const Gpu& gpu) {
      const KernelFit fit = fit_kernels(*file.object, *file.facts, gpu.sm);
      return std::pair(fit.support, fit.zstd);
    };
    const Gpu& best = *std::ranges::min_element(known_gpus(), {}, rank);
    const KernelFit fit = fit_kernels(*file.object, *file.facts, best.sm);
    if (fit.support <= GpuSupport::kJit) driver_takes(file, fit, "any GPU", fix::rebuild("ship cubins"));
  }

  void check(const LoadedCudaFile& file, const Gpu& gpu) {
    const bool forced = is_set("CUDA_FORCE_PTX_JIT");
    const KernelFit fit =
        fit_kernels(*file.object, *file.facts, gpu.sm, forced ? CubinUse::kIgnored : CubinUse::kAllowed);
    const Fix way_out = forced ? fix::SetVariable{"CUDA_FORCE_PTX_JIT"} : rebuild_for(file, gpu);
    if (fit.support >= GpuSupport::kUnknown) {
      if (fit.support == GpuSupport::kNone || file.facts->unread.empty())
        report_no_code(file, gpu, fit, way_out);
      return;
    }
    if (!driver_takes(file, fit, gpu.text(), way_out)) return;

    Diagnostic risk = gpu_risk("", file.path);
    risk.fixes = {way_out};
    risk.about = {gpu.text()};
    if (fit.desktop_cubin) {
      risk.rule = "kernel-doubtful";
      risk.message = fmt::format("has no cubin for {}, where those of desktop GPUs may not run", gpu.text());
    } else if (fit.support == GpuSupport::kJit) {
      risk.rule = "ptx-jit";
      risk.message =
          fmt::format("has no cubin for {}, so the driver compiles its PTX at first use", gpu.text());
      risk.cause = "that can take minutes, and again in every container that lacks the driver's cache";
    }
    if (!risk.rule.empty()) add(file, risk);
    if (!fit.desktop_cubin && fit.covered < fit.total && !file.library) {
      risk.rule = "kernel-partial";
      risk.about.push_back(file.path);
      risk.message = fmt::format("{} has code for {} in {} of its {} containers", base_name(file.path),
                                 gpu.text(), fit.covered, fit.total);
      risk.cause =
          "that is fine if it chooses its kernels by GPU; a launch from the others finds no kernel image";
      add(file, std::move(risk));
    }
  }

  void report_no_code(const LoadedCudaFile& file, const Gpu& gpu, const KernelFit& fit, const Fix& way_out) {
    const bool certain = fit.support == GpuSupport::kNone;
    Diagnostic finding = certain ? gpu_failure("kernel-missing", *file.attempt, file.path, kNoKernelImage)
                                 : gpu_unknown("kernel-unseen", *file.attempt, file.path);
    finding.message =
        certain ? fmt::format("has no kernel for {}", gpu.text())
                : fmt::format("has no cubin or PTX for {}, and may make its kernels at run time", gpu.text());
    finding.cause = fmt::format("{} has {}", base_name(file.path), own_code(*file.facts));
    if (fit.covered != 0)
      finding.cause += fmt::format("; only {} of its {} containers fit", fit.covered, fit.total);
    finding.fixes = {way_out};
    finding.about = {gpu.text()};
    if (const LoadedCudaFile* other = back_end_instead_of(file, gpu)) {
      soften(finding, file.attempt->lost.value_or(
                          Loss{Loss::Kind::kUsersOfLibrary, std::string(base_name(file.path))}));
      finding.cause +=
          fmt::format("; it is for newer cards, and {} has kernels that fit", base_name(other->path));
    }
    add(file, std::move(finding));
  }

  // A package that loads a file for newer cards by itself, beside one that fits, chooses between them.
  const LoadedCudaFile* back_end_instead_of(const LoadedCudaFile& file, const Gpu& gpu) const {
    const auto is_for_newer = [&](const ContainerGroup& group) {
      return !group.is_runnable() || std::ranges::all_of(group.entries, [&](const DeviceCode& code) {
        return code.sm > gpu.sm || !code.suffix.empty();
      });
    };
    const Distribution* owner = deployment_.owner_of(file.path);
    if (file.library || owner == nullptr || normal_path(file.attempt->path) != file.path ||
        !std::ranges::all_of(file.facts->groups, is_for_newer))
      return nullptr;
    const auto fits = std::ranges::find_if(files_, [&](const LoadedCudaFile* other) {
      return !other->library && other->facts->has_code() && deployment_.owner_of(other->path) == owner &&
             fit_kernels(*other->object, *other->facts, gpu.sm).support <= GpuSupport::kJit;
    });
    return fits != files_.end() ? *fits : nullptr;
  }

  // Reports what keeps the driver from loading code that fits the GPU.
  bool driver_takes(const LoadedCudaFile& file, const KernelFit& fit, const std::string& gpu,
                    const Fix& way_out) {
    const auto refuses = [&](Diagnostic finding, std::string message, Fixes fixes) {
      finding.message = std::move(message);
      finding.fixes = std::move(fixes);
      finding.about = {gpu, fit.isa ? fit.isa->text() : ""};
      add(file, std::move(finding));
      return false;
    };
    if (fit.isa && is_set("CUDA_DISABLE_PTX_JIT")) {
      return refuses(gpu_failure("ptx-jit-disabled", *file.attempt, file.path, kJitDisabled),
                     fmt::format("has only PTX for {}, and CUDA_DISABLE_PTX_JIT is set", gpu),
                     {fix::SetVariable{"CUDA_DISABLE_PTX_JIT"}, way_out});
    }
    if (!driver_) return true;
    // One cause is enough: CUDA would not get this far.
    if (too_new_files_.contains(file.path)) return false;

    if (fit.zstd && driver_->supports(kFirstZstdRelease) == false) {
      return refuses(
          gpu_failure("zstd-unsupported", *file.attempt, file.path, kInvalidImage),
          fmt::format("has zstd-compressed device code, which the driver {} cannot unpack", driver_->text()),
          {fix::UpgradeDriver{driver_of(kFirstZstdRelease)},
           fix::rebuild("build it with --compress-mode=speed")});
    }
    const auto compiles = fit.isa ? driver_->compiles(*fit.isa) : true;
    if (compiles == true) return true;
    const std::string code = fmt::format("has only PTX for {}, of ISA {}", gpu, fit.isa->text());
    if (!compiles) {
      return refuses(
          gpu_unknown("driver-unseen", *file.attempt, file.path),
          fmt::format("{}, and hostfit cannot tell whether the driver {} compiles it", code, driver_->text()),
          {way_out});
    }
    const auto release = release_of_ptx(*fit.isa);
    return refuses(gpu_failure("ptx-too-new", *file.attempt, file.path, kPtxTooNew),
                   fmt::format("{}, which the driver {} cannot compile", code, driver_->text()),
                   {fix::UpgradeDriver{release ? driver_of(*release) : ""}, way_out});
  }

  const Deployment& deployment_;
  const Target& target_;
  const std::optional<Driver>& driver_;
  const std::set<std::string>& too_new_files_;
  Diagnostics findings_;
  std::vector<const LoadedCudaFile*> files_;
  bool has_own_user_ = false;
};

}  // namespace

Diagnostics check_kernels(const GpuCase& evidence, const DriverCheck& driver) {
  return KernelCheck(evidence, driver).run();
}

}  // namespace hostfit
