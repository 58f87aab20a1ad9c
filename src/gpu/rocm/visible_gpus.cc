#include "gpu/rocm/visible_gpus.h"

#include <fmt/format.h>

namespace hostfit {
namespace {

// The list ends at the first index that is not a GPU's. A UUID cannot be matched, and so hides nothing.
void keep_listed(const Environment& environment, const std::string& variable, std::vector<VisibleGpu>& gpus) {
  const auto list = environment.find(variable);
  if (list == environment.end() || has_text(list->second, "GPU-")) return;
  std::vector<VisibleGpu> kept;
  for (const std::string_view word : words(list->second, ", ")) {
    const auto index = parse_number(word);
    if (!index || *index >= gpus.size() || kept.size() == gpus.size()) break;
    kept.push_back(gpus[*index]);
  }
  gpus = std::move(kept);
}

void apply_gfx_override(const Environment& environment, VisibleGpu& gpu) {
  std::string variable = fmt::format("HSA_OVERRIDE_GFX_VERSION_{}", gpu.node);
  if (!environment.contains(variable)) variable = "HSA_OVERRIDE_GFX_VERSION";
  const std::string value = value_in(environment, variable);
  if (value.empty()) return;
  const auto parts = split(value, ".");
  gpu.has_invalid_override = parts.size() != 3 || !is_dotted_number(value);
  const auto part = [&](size_t index) { return parse_number(parts[index]).value_or(0); };
  const std::string processor = gpu.has_invalid_override ? "" : processor_name(part(0), part(1), part(2));
  if (processor == gpu.target.processor) return;
  gpu.override_variable = variable;
  gpu.name = gpu.target.processor = processor;
}

}  // namespace

std::vector<VisibleGpu> visible_amd_gpus(const Target& target) {
  std::vector<VisibleGpu> gpus;
  for (const AmdGpu& gpu : target.gpu.amd_gpus) {
    VisibleGpu& visible = gpus.emplace_back(VisibleGpu{gpu, gpus.size()});
    visible.own_processor = gpu.target.processor;
    if (!gpu.target.xnack) visible.target.xnack = value_in(target.environment, "HSA_XNACK") == "1";
    apply_gfx_override(target.environment, visible);
  }
  // The variables of the shell that runs hostfit say nothing about a GPU that is only named.
  if (target.gpu.amd_gpus_given && target.kind == Target::Kind::kHost) return gpus;
  keep_listed(target.environment, "ROCR_VISIBLE_DEVICES", gpus);
  const bool has_own = target.environment.contains("HIP_VISIBLE_DEVICES");
  keep_listed(target.environment, has_own ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", gpus);
  return gpus;
}

}  // namespace hostfit
