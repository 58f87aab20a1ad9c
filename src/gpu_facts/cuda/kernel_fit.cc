// A container runs if one of its entries does. A file is harder: "every container must fit" fails NVIDIA's
// libraries, which keep one for each architecture and choose at run time, and "some container fits" passes
// PyTorch on the strength of one stray object. So a file is judged by its main build where it has one.
#include "gpu_facts/cuda/kernel_fit.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "gpu_facts/cuda/cuda_library.h"
#include "gpu_facts/gpu.h"

namespace hostfit {
namespace {

using Kind = DeviceCode::Kind;

// CUDA 13 renamed Thor.
int current_number(int sm) { return sm == 101 ? 110 : sm; }

// The driver takes the closest cubin, or else the highest PTX.
KernelFit fit_container(const ContainerGroup& group, int sm, CubinUse cubins) {
  const auto best = [&](Kind kind, const auto& fits) -> const DeviceCode* {
    const auto found = std::find_if(group.entries.rbegin(), group.entries.rend(),
                                    [&](const DeviceCode& code) { return code.kind == kind && fits(code); });
    return found == group.entries.rend() || (kind == Kind::kCubin && cubins == CubinUse::kIgnored) ? nullptr
                                                                                                   : &*found;
  };
  const auto runs = [&](const DeviceCode& code) { return runs_on(code, sm); };
  if (const DeviceCode* cubin = best(Kind::kCubin, runs))
    return {.support = GpuSupport::kNative, .zstd = cubin->zstd};
  // The sources disagree about these on Orin.
  const auto is_desktop_twin = [&](const DeviceCode& code) { return sm == 87 && runs_on(code, 86); };
  if (const DeviceCode* cubin = best(Kind::kCubin, is_desktop_twin))
    return {.support = GpuSupport::kNative, .zstd = cubin->zstd, .desktop_cubin = true};
  if (const DeviceCode* ptx = best(Kind::kPtx, runs))
    return {.support = GpuSupport::kJit, .isa = ptx->isa, .ptx_sm = ptx->sm, .zstd = ptx->zstd};
  return {.support = std::ranges::count(group.entries, Kind::kOther, &DeviceCode::kind) != 0
                         ? GpuSupport::kUnknown
                         : GpuSupport::kNone};
}

// The registered containers that were built for one list of several GPUs, if they are most of the file.
std::set<const ContainerGroup*> main_build(const CudaFacts& facts) {
  struct Build {
    std::set<const ContainerGroup*> groups;
    size_t containers = 0;
    uint64_t bytes = 0;
  };
  Build all;
  std::map<std::set<int>, Build> builds;
  for (const ContainerGroup& group : facts.groups) {
    if (group.role != ContainerGroup::Role::kRegistered) continue;
    std::set<int> sms;
    for (const DeviceCode& code : group.entries) sms.insert(code.sm);
    for (Build* build : {&all, &builds[sms]}) {
      build->groups.insert(&group);
      build->containers += group.containers;
      build->bytes += group.bytes;
    }
  }
  for (const auto& [sms, build] : builds) {
    const bool is_most = build.containers * 2 > all.containers && build.bytes * 2 > all.bytes;
    if (is_most && (sms.size() > 1 || builds.size() == 1)) return build.groups;
  }
  return {};
}

bool compiles_at_run_time(const ObjectFacts& object, const CudaFacts& facts) {
  Strings names = facts.opens;
  for (const Dependency& dependency : object.dependencies) names.push_back(dependency.name);
  const auto has_lto = [](const ContainerGroup& group) {
    return group.role == ContainerGroup::Role::kEmbedded &&
           std::ranges::count(group.entries, Kind::kLto, &DeviceCode::kind) != 0;
  };
  return std::ranges::any_of(facts.groups, has_lto) ||
         std::ranges::any_of(names, [](const std::string& name) {
           const auto library = cuda_library_named(name);
           return library && (library->component == "NVRTC" || library->component == "nvJitLink");
         });
}

// Keeps the better support; between equals, all that either asks of the driver.
void take_better(KernelFit& fit, const KernelFit& other) {
  if (other.support < fit.support) fit = other;
  if (other.support != fit.support) return;
  fit.isa = std::max(fit.isa, other.isa);
  fit.zstd |= other.zstd;
  fit.desktop_cubin &= other.desktop_cubin;
}

}  // namespace

std::string DeviceCode::target() const {
  return fmt::format("{}_{}{}",
                     kind == Kind::kPtx   ? "compute"
                     : kind == Kind::kLto ? "lto"
                                          : "sm",
                     sm, suffix);
}

bool runs_on(const DeviceCode& code, int sm) {
  const int built = current_number(code.sm);
  sm = current_number(sm);
  if (code.kind != Kind::kCubin && code.kind != Kind::kPtx) return false;
  if (built == sm || code.suffix == "a") return built == sm;
  if (code.kind == Kind::kPtx && code.suffix.empty()) return built <= sm;
  if (code.kind == Kind::kCubin && (is_integrated(built) || is_integrated(sm))) return false;
  return built / 10 == sm / 10 && built <= sm;
}

KernelFit fit_kernels(const ObjectFacts& object, const CudaFacts& facts, int sm, CubinUse cubins) {
  using enum ContainerGroup::Role;
  const std::set<const ContainerGroup*> main = main_build(facts);
  const bool has_registered = std::ranges::count(facts.groups, kRegistered, &ContainerGroup::role) != 0;
  KernelFit of_main;
  KernelFit of_rest;
  size_t covered = 0;
  size_t total = 0;
  for (const ContainerGroup& group : facts.groups) {
    if (!group.is_runnable()) continue;
    const KernelFit fit = fit_container(group, sm, cubins);
    take_better(main.contains(&group) ? of_main : of_rest, fit);
    if (has_registered && group.role != kRegistered) continue;
    total += group.containers;
    covered += fit.support <= GpuSupport::kJit ? group.containers : 0;
  }
  // Beside a main build that does not fit, a cubin for this very GPU shows intent; stray PTX does not.
  const bool rest_decides =
      main.empty() || (of_main.support == GpuSupport::kNone && of_rest.support == GpuSupport::kNative);
  KernelFit fit = rest_decides ? of_rest : of_main;
  const bool may_make_more =
      fit.support == GpuSupport::kNone && main.empty() && compiles_at_run_time(object, facts);
  if (may_make_more || (!facts.unread.empty() && fit.support == GpuSupport::kNone))
    fit.support = GpuSupport::kUnknown;
  fit.desktop_cubin &= facts.toolkit < CudaVersion{13, 2};
  fit.covered = covered;
  fit.total = total;
  return fit;
}

std::optional<CudaVersion> cuda_release_of(const ObjectFacts& object, const CudaFacts& facts) {
  std::optional<CudaVersion> release = std::max(facts.runtime, facts.toolkit);
  if (const auto major = linked_cuda_major(object))
    release = std::max(release, std::optional(CudaVersion{*major, 0}));
  // Before CUDA 11 the soname has the minor too, and each minor its own driver.
  for (const Dependency& dependency : object.dependencies) {
    const auto library = cuda_library_named(dependency.name);
    if (library && library->stem == "libcudart")
      release = std::max(release, CudaVersion::parse(library->number));
  }
  return release;
}

std::string least_driver(const ObjectFacts& object, const CudaFacts& facts, const KernelFit& fit) {
  Strings floors;
  if (const auto release = cuda_release_of(object, facts)) floors.push_back(least_driver_for(*release));
  if (fit.zstd) floors.push_back(driver_of(kFirstZstdRelease));
  if (fit.isa) {
    const auto release = release_of_ptx(*fit.isa);
    floors.push_back(release ? driver_of(*release) : "");
  }
  if (floors.empty() || contains(floors, "")) return "";
  return std::ranges::max(floors, VersionLess());
}

Strings targets_of(const CudaFacts& facts, Kind kind) {
  std::set<std::string, VersionLess> targets;
  for (const ContainerGroup& group : facts.groups) {
    for (const DeviceCode& code : group.entries) {
      if (group.is_runnable() && code.kind == kind) targets.insert(code.target());
    }
  }
  return {targets.begin(), targets.end()};
}

}  // namespace hostfit
