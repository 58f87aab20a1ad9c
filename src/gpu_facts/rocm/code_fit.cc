#include "gpu_facts/rocm/code_fit.h"

#include <set>

namespace hostfit {
namespace {

CodeFit fit_with(const std::vector<BundleGroup>& groups, const GfxTarget& gpu, bool sramecc) {
  const auto generic = generic_target_of(gpu.processor);
  const bool xnack = gpu.xnack.value_or(false);
  CodeFit fit;
  bool needs_jit = false;
  bool may_be_generic = false;
  for (const BundleGroup& group : groups) {
    const auto entry_for = [&](std::string_view processor) -> const CodeObject* {
      const auto found = std::ranges::find_if(group.entries, [&](const CodeObject& entry) {
        return entry.target.processor == processor && entry.target.xnack.value_or(xnack) == xnack &&
               entry.target.sramecc.value_or(sramecc) == sramecc;
      });
      return found != group.entries.end() ? &*found : nullptr;
    };
    const CodeObject* taken = entry_for(gpu.processor);
    if (taken == nullptr) taken = entry_for(generic.value_or(""));
    if (taken == nullptr) taken = entry_for("amdgcnspirv");
    fit.total += group.bundles;
    may_be_generic |=
        !generic && std::ranges::any_of(group.entries, &GfxTarget::is_generic, &CodeObject::target);
    if (taken == nullptr) continue;
    fit.covered += group.bundles;
    fit.newest_version = std::max(fit.newest_version, taken->version);
    needs_jit |= taken->target.is_spirv();
  }
  using enum GpuSupport;
  // As with CUDA, one stray object does not make a library run.
  fit.support = fit.covered * 2 < fit.total || fit.covered == 0 ? (may_be_generic ? kUnknown : kNone)
                : needs_jit                                     ? kJit
                                                                : kNative;
  return fit;
}

}  // namespace

CodeFit fit_code(const std::vector<BundleGroup>& groups, const GfxTarget& gpu) {
  CodeFit fit = fit_with(groups, gpu, gpu.sramecc.value_or(true));
  if (!gpu.sramecc && fit_with(groups, gpu, false).support != fit.support) fit.support = GpuSupport::kUnknown;
  return fit;
}

Strings gfx_targets_of(const std::vector<BundleGroup>& groups) {
  std::set<std::string> targets;
  for (const BundleGroup& group : groups) {
    for (const CodeObject& entry : group.entries) targets.insert(entry.target.text());
  }
  // gfx90a lies between gfx908 and gfx942, and gfx1010 after them.
  Strings sorted(targets.begin(), targets.end());
  std::ranges::stable_sort(sorted, {}, [](const std::string& name) { return cut(name, ":").first.size(); });
  return sorted;
}

}  // namespace hostfit
