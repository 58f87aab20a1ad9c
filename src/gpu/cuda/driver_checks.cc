// Which libcuda the process gets, whether it fits the kernel module, and whether it is new enough.
#include <fmt/format.h>

#include "base/path.h"
#include "gpu/cuda/checks.h"
#include "gpu/findings.h"
#include "gpu_facts/cuda/kernel_fit.h"

namespace hostfit {
namespace {

constexpr GpuError kStubLibrary{"cudaErrorStubLibrary", "CUDA driver is a stub library"};
constexpr GpuError kInsufficientDriver{"cudaErrorInsufficientDriver",
                                       "CUDA driver version is insufficient for CUDA runtime version"};
constexpr GpuError kDriverMismatch{"cudaErrorSystemDriverMismatch",
                                   "system has unsupported display driver / cuda driver combination"};
constexpr GpuError kCompatNotSupported{"cudaErrorCompatNotSupportedOnDevice",
                                       "forward compatibility was attempted on non supported HW"};

Diagnostic driver_not_opened(const LateOpen& late) {
  const bool unseen = late.fault->effect == Fault::Effect::kUnknown;
  Diagnostic finding =
      unseen ? gpu_unknown("driver-unseen", *late.attempt, late.opener.path)
             : gpu_failure("driver-missing", *late.attempt, late.opener.path, kInsufficientDriver);
  finding.message = unseen ? "hostfit cannot see whether this target has libcuda.so.1"
                           : "this target has a GPU, and CUDA cannot open libcuda.so.1";
  finding.cause = unseen ? "" : late.fault->line;
  finding.fixes = {unseen ? fix::in_request("give --driver")
                          : fix::on_target("install the driver's libraries; a container needs --gpus")};
  return finding;
}

Diagnostic stub_driver(const LateOpen& late) {
  // These two runtimes take the stub's refusal for an old driver.
  const auto runtime = late.opener.facts->runtime;
  const bool misreads_it = runtime == CudaVersion{12, 0} || runtime == CudaVersion{12, 1};
  Diagnostic finding = gpu_failure("driver-stub", *late.attempt, late.found->path,
                                   misreads_it ? kInsufficientDriver : kStubLibrary);
  finding.message = fmt::format("{} is the toolkit's stub, which is for linking only", late.found->path);
  finding.fixes = {fix::AvoidCopy{late.found->path, late.rule}};
  return finding;
}

// A libcuda that is newer than the kernel module tries forward compatibility; an older one gives up.
std::optional<Diagnostic> mismatch(const LateOpen& late, const GpuHost& host) {
  const CudaFile& libcuda = *late.found;
  const int order = compare_common_parts(libcuda.version, host.driver->version);
  if (order == 0) return std::nullopt;
  const auto geforce = std::ranges::find(host.gpus, "geforce", &Gpu::market);
  const std::vector<int>& branches = libcuda.facts->kernel_branches;
  const bool takes_branch = branches.empty() || contains(branches, host.driver->branch());
  const bool refuses_gpu = order > 0 && geforce != host.gpus.end();
  if (order > 0 && libcuda.is_compat_driver() && takes_branch && !refuses_gpu) {
    const auto workstation = std::ranges::find(host.gpus, "workstation", &Gpu::market);
    Diagnostic note = gpu_risk("forward-compatibility", libcuda.path,
                               workstation == host.gpus.end() ? Severity::kNote : Severity::kWarning);
    note.message = fmt::format("relies on forward compatibility: libcuda {} over the kernel module {}",
                               libcuda.version, host.driver->version);
    if (workstation != host.gpus.end())
      note.cause = "only some cards like " + workstation->name + " support it";
    return note;
  }

  Diagnostic finding =
      gpu_failure(refuses_gpu ? "forward-compatibility-unsupported" : "driver-mismatch", *late.attempt,
                  libcuda.path, refuses_gpu ? kCompatNotSupported : kDriverMismatch);
  finding.message = fmt::format("{} is of driver {}, and the kernel module is {}", libcuda.path,
                                libcuda.version, host.driver->version);
  if (!libcuda.is_compat_driver() && !late.rule.is_search_path()) {
    finding.cause =
        "the driver's packages were changed while the old module stayed loaded, or an image brings its own";
    finding.fixes = {fix::on_target("reboot"),
                     fix::on_target("install the libraries of driver " + host.driver->version)};
    return finding;
  }
  Strings accepted;
  accepted.reserve(branches.size());
  for (const int branch : branches) accepted.push_back(std::to_string(branch));
  finding.cause = order < 0       ? "it hides the driver's own, newer libcuda"
                  : refuses_gpu   ? geforce->name + " has no forward compatibility"
                  : !takes_branch ? "it works only over the branches " + list_in_words(accepted, 10)
                                  : "it hides the driver's own libcuda";
  finding.fixes = {fix::AvoidCopy{late.found->path, late.rule}};
  if (order > 0) finding.fixes.emplace_back(fix::UpgradeDriver{libcuda.version});
  return finding;
}

// Jetson's compat libcuda has no number of the desktop kind, but lies in its toolkit.
Driver jetson_compat_driver(const CudaFile& libcuda) {
  const auto by_folder = CudaVersion::parse(cut(cut(libcuda.real_path, "/cuda-").second, "/").first);
  return {libcuda.path, libcuda.facts->driver_level ? libcuda.facts->driver_level : by_folder};
}

std::optional<Driver> usable_driver(const GpuCase& evidence, Diagnostics& findings) {
  const GpuHost& host = evidence.deployment.target().gpu;
  const LateOpen& late = *evidence.gpu.driver;
  const auto fails = [&](Diagnostic finding) {
    findings.push_back(std::move(finding));
    return std::nullopt;
  };
  if (!late.found) return fails(driver_not_opened(late));
  const CudaFile& libcuda = *late.found;
  if (libcuda.real_path == evidence.deployment.driver_stand_in()) return host.driver;
  // Windows lends a small libcuda, which Docker puts in the usual folder.
  if (libcuda.is_driver_stub() && (host.platform != "wsl2" || has_text(libcuda.real_path, "/stubs/")))
    return fails(stub_driver(late));
  if (host.platform == "jetson")
    return libcuda.is_compat_driver() ? jetson_compat_driver(libcuda) : host.driver;
  // --driver stands for the whole installed driver, wherever the target keeps it.
  const bool is_installed_one = !libcuda.is_compat_driver() && !late.rule.is_search_path();
  if (libcuda.version.empty() || (is_installed_one && (host.driver_given || !host.platform.empty())))
    return host.driver ? host.driver : std::nullopt;
  if (host.driver && host.driver->level) {
    if (auto finding = mismatch(late, host)) {
      if (finding->stage != Stage::kRisk) return fails(std::move(*finding));
      findings.push_back(std::move(*finding));
    }
  }
  return Driver::of_version(libcuda.version);
}

Fixes ways_to_run(CudaVersion release, const Driver& driver, const GpuHost& host) {
  if (host.platform == "jetson" && !host.driver_given)
    return {fix::other_build("use a build for CUDA " + driver.level->text()),
            fix::on_target("upgrade JetPack")};
  Fixes fixes = {fix::UpgradeDriver{least_driver_for(release)}};
  if (driver.level->major != 0)
    fixes.emplace_back(fix::other_build(fmt::format("use a build for CUDA {}", driver.level->major)));
  const auto has_compat = [](const Gpu& gpu) { return gpu.market == "datacenter"; };
  if (!host.gpus.empty() && std::ranges::all_of(host.gpus, has_compat) && release.major >= 11)
    fixes.emplace_back(fix::on_target(fmt::format(
        "put the libcuda of cuda-compat-{}-{} first on the search path", release.major, release.minor)));
  return fixes;
}

void check_releases(const GpuCase& evidence, const Driver& driver, DriverCheck& check) {
  Diagnostics& findings = check.findings;
  std::vector<const LoadedCudaFile*> files;
  files.reserve(evidence.gpu.files.size());
  for (const LoadedCudaFile& file : evidence.gpu.files) files.push_back(&file);
  // The package's own files say more than NVIDIA's, which follow from them.
  std::ranges::stable_sort(files, {}, [](const LoadedCudaFile* file) {
    return std::pair(!file->attempt->is_mandatory(), file->library.has_value());
  });
  std::optional<CudaVersion> newest_that_runs;
  std::map<int, CudaVersion> named_for_major;
  for (const LoadedCudaFile* file : files) {
    const auto release = file->uses_cuda() ? cuda_release_of(*file->object, *file->facts) : std::nullopt;
    // Bare PTX is the JIT compiler's to refuse.
    const bool has_runtime = file->facts->has_runtime || linked_cuda_major(*file->object);
    if (!release || (!has_runtime && targets_of(*file->facts, DeviceCode::Kind::kCubin).empty())) continue;
    const auto runs = driver.runs(*release);
    if (runs == true) {
      newest_that_runs = std::max(newest_that_runs, release);
      continue;
    }
    if (runs == false) check.too_new_files.insert(file->path);
    const CudaVersion named = named_for_major.try_emplace(release->major, *release).first->second;
    Diagnostic finding = runs ? gpu_failure("driver-too-old", *file->attempt, file->path, kInsufficientDriver)
                              : gpu_unknown("driver-unseen", *file->attempt, file->path);
    const std::string built = release->major < 11 ? release->text() : std::to_string(release->major);
    finding.about = {built};
    finding.message =
        runs ? fmt::format("is built with CUDA {}, and the driver is {}", built, driver.text())
             : fmt::format("is built with CUDA {}, and hostfit cannot tell whether the driver {} runs it",
                           built, driver.text());
    finding.fixes =
        runs ? ways_to_run(release->major < 11 ? *release : named, driver, evidence.deployment.target().gpu)
             : Fixes{fix::in_request(driver.level ? "upgrade hostfit" : "give --driver")};
    add_or_merge(std::move(finding), findings);
  }
  if (!newest_that_runs || driver.supports(*newest_that_runs) != false) return;
  Diagnostic note = gpu_risk("minor-version-compatibility", "", Severity::kNote);
  note.message = fmt::format("CUDA {} runs on the driver {} by minor-version compatibility",
                             newest_that_runs->text(), driver.text());
  note.cause = "newer driver features, and PTX that is made at run time, are not covered";
  findings.push_back(std::move(note));
}

// The dates of the table are too loosely sourced to fail a check.
void check_gpus_are_driven(const GpuHost& host, Diagnostics& findings) {
  for (const Gpu& gpu : host.gpus) {
    if (!host.driver || host.driver->branch() == 0 || gpu.market == "jetson") continue;
    const bool too_old = gpu.first_cuda && host.driver->supports(*gpu.first_cuda) == false;
    const bool too_new =
        !gpu.last_driver.empty() && compare_common_parts(host.driver->version, gpu.last_driver) > 0;
    if (!too_old && !too_new) continue;
    Diagnostic finding = gpu_risk("driver-lacks-gpu", "");
    finding.message =
        too_old ? fmt::format("the driver {} is older than {}", host.driver->version, gpu.text())
                : fmt::format("drivers after branch {} do not support {}", gpu.last_driver, gpu.text());
    finding.fixes = {too_old ? Fix(fix::UpgradeDriver{driver_of(*gpu.first_cuda)})
                             : fix::on_target("stay on branch " + gpu.last_driver)};
    finding.about = {gpu.text()};
    add_or_merge(std::move(finding), findings);
  }
}

}  // namespace

DriverCheck check_driver(const GpuCase& evidence) {
  DriverCheck check;
  if (!evidence.gpu.driver) return check;
  check.driver = usable_driver(evidence, check.findings);
  if (check.driver) check_releases(evidence, *check.driver, check);
  check_gpus_are_driven(evidence.deployment.target().gpu, check.findings);
  return check;
}

}  // namespace hostfit
