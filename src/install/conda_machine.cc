#include "install/conda_machine.h"

#include <fmt/format.h>

#include "packaging/conda_places.h"

namespace hostfit {
namespace {

constexpr const char* kAmpleKernel = "99.0";

std::string leading_numbers(std::string_view text) {
  return std::string(trim(text.substr(0, text.find_first_not_of("0123456789.")), "."));
}

}  // namespace

CondaTarget conda_target_of(const Target& target, const InstallPlatform& platform) {
  const GpuHost& gpu = target.gpu;
  const bool has_level = gpu.driver && gpu.driver->level;
  // Only a real machine has a kernel, and only there does no driver mean none.
  CondaTarget result{.machine = {.subdir = conda_subdir_of(*platform.architecture),
                                 .glibc = platform.libc == Libc::kGlibc ? platform.libc_version : "",
                                 .kernel = leading_numbers(target.kernel),
                                 .cuda = has_level       ? gpu.driver->level->text()
                                         : gpu.has_gpu() ? newest_known_release().text()
                                                         : "",
                                 .archspec = conda_archspec_of(*platform.architecture)},
                     .knows_driver = has_level || (!target.kernel.empty() && !gpu.has_gpu()),
                     .knows_cpu = target.cpu.has_value()};
  // conda would take this machine's for one that it cannot read.
  if (!has_text(result.machine.kernel, ".")) result.machine.kernel = kAmpleKernel;
  const int level = target.cpu ? target.cpu->x86_level() : 2;
  if (result.machine.archspec == "x86_64" && level > 1) result.machine.archspec += fmt::format("_v{}", level);
  return result;
}

std::vector<VirtualPackage> virtual_packages_of(const CondaMachine& machine) {
  return {{"__glibc", &CondaMachine::glibc, "2.99"},
          {"__cuda", &CondaMachine::cuda, "99.0"},
          {"__linux", &CondaMachine::kernel, kAmpleKernel},
          {"__archspec", &CondaMachine::archspec,
           machine.archspec.starts_with("x86_64") ? "x86_64_v4" : machine.archspec}};
}

std::string least_version_in(const Strings& specs, std::string_view name) {
  std::string least;
  for (const std::string_view spec : specs) {
    if (!spec.starts_with(name) || name_in_conda_spec(spec) != name) continue;
    const std::string_view rest = spec.substr(name.size());
    if (least.empty()) least = "0";
    for (const std::string_view bound :
         has_text(rest, "|") ? std::vector<std::string_view>() : words(rest, ",")) {
      const std::string version = leading_numbers(trim(bound, " >="));
      if (VersionLess()(least, version)) least = version;
    }
  }
  return least;
}

void describe_shortfall(const VirtualPackage& lacking, const std::string& least, const CondaMachine& machine,
                        Diagnostic& finding) {
  const std::string& own = machine.*lacking.field;
  if (lacking.field == &CondaMachine::glibc) {
    finding.message += own.empty() ? "no glibc" : "glibc " + own;
    finding.fixes.emplace_back(fix::UseLibc{Libc::kGlibc, least == "0" ? "" : least});
    finding.concerns.insert(HostPart::kLibc);
  } else if (lacking.field == &CondaMachine::cuda) {
    const auto release = least == "0" ? std::nullopt : CudaVersion::parse(least);
    finding.message += own.empty() ? "no NVIDIA driver" : "a driver for CUDA " + own;
    if (own.empty()) {
      finding.fixes.emplace_back(
          fix::on_target("install the driver, or set CONDA_OVERRIDE_CUDA to install without one"));
    } else {
      finding.fixes.emplace_back(fix::UpgradeDriver{release ? driver_of(*release) : ""});
    }
    finding.concerns.insert(HostPart::kGpu);
  } else if (lacking.field == &CondaMachine::kernel) {
    finding.message += "Linux " + own;
    finding.fixes.emplace_back(fix::on_target("deploy on a newer kernel"));
  } else {
    finding.message += "a CPU of level " + own;
    finding.fixes.emplace_back(fix::on_target("deploy on a newer CPU"));
    finding.concerns.insert(HostPart::kCpu);
  }
}

}  // namespace hostfit
