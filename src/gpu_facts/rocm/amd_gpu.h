// AMD GPUs and their gfx targets, from data/amd-gpus.tsv.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hostfit {

// A feature that code leaves out fits either setting. One that a GPU leaves out is not known.
struct GfxTarget {
  std::string processor;  // "gfx90a", "gfx11-generic" or "amdgcnspirv"
  std::optional<bool> sramecc;
  std::optional<bool> xnack;

  // From "gfx90a:sramecc+:xnack-".
  static std::optional<GfxTarget> parse(std::string_view text);
  std::string text() const;
  bool is_spirv() const { return processor == "amdgcnspirv"; }
  bool is_generic() const { return processor.ends_with("-generic"); }
  auto operator<=>(const GfxTarget&) const = default;
};

struct AmdGpu {
  std::string name;
  GfxTarget target;
  int node = 0;  // in the kernel's topology

  // "MI300X (gfx942)"
  std::string text() const;
  bool is_for_data_centres() const;
  bool operator==(const AmdGpu&) const = default;
};

// In order of target. One without a model is named by its target.
const std::vector<AmdGpu>& known_amd_gpus();
// As given to --gpu: a model or a target. Nothing when it is neither; throws Error for a malformed target.
std::optional<AmdGpu> find_amd_gpu(std::string_view name);
// From a major, a minor and a stepping, which is spelled in hexadecimal.
std::string processor_name(uint64_t major, uint64_t minor, uint64_t stepping);
// Empty when it has none; nothing for a processor that the table lacks.
std::optional<std::string> generic_target_of(std::string_view processor);
bool has_feature(std::string_view processor, std::string_view feature);

}  // namespace hostfit
