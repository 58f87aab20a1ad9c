#include "profile/gpu_sections.h"

#include <fmt/format.h>

namespace hostfit {

Section gpus_section(const GpuHost& host) {
  std::map<std::string, std::map<std::string, size_t>> cards;
  for (const Gpu& gpu : host.gpus) ++cards[gpu.sm == 0 ? "unknown" : fmt::format("sm_{}", gpu.sm)][gpu.name];
  for (const AmdGpu& gpu : host.amd_gpus)
    ++cards[gpu.target.processor.empty() ? "unknown" : gpu.target.processor][gpu.name];
  Section section;
  for (const auto& [target, models] : cards) {
    Strings texts;
    for (const auto& [model, count] : models) texts.push_back(fmt::format("{} x {}", count, model));
    section[target] = join(texts, ", ");
  }
  return section;
}

Section newest_versions_section(const GpuStack& stack) {
  Section section;
  for (const InstalledCudaLibrary& library : stack.libraries) {
    // No machine is the worse for lacking it.
    if (library.component != "stub libcuda")
      section[library.component] = std::max(section[library.component], library.version, VersionLess());
  }
  if (!stack.driver.empty()) section["driver"] = stack.driver;
  if (!stack.cuda_level.empty()) section["driver's CUDA"] = stack.cuda_level;
  // A runtime image has the libraries of a toolkit, and not its manifest.
  if (section.contains("CUDA runtime")) section.try_emplace("CUDA toolkit", section["CUDA runtime"]);
  return section;
}

Section installations_section(const GpuStack& stack) {
  Section section;
  if (!stack.platform.empty()) section["platform"] = stack.platform;
  for (const InstalledCudaLibrary& library : stack.libraries)
    section[library.path] = trim(library.component + " " + library.version);
  return section;
}

}  // namespace hostfit
