#include "hostfit/targets.h"

#include <fmt/format.h>

#include "model/cpu.h"
#include "target/releases.h"

namespace hostfit {
namespace {

BuiltInTarget summarise_release(const Release& release) {
  const auto cell = [&](std::string_view column) { return std::string((*release.row)[column]); };
  return {.name = cell("name"),
          .codename = cell("codename"),
          .libc = fmt::format("{} {}", name_of(release.libc), release.libc_version),
          .glibcxx = cell("GLIBCXX"),
          .python = cell("python"),
          .cpu_baseline = cell("cpu_baseline"),
          .basis = cell("basis")};
}

void add_cpus(std::vector<NamedHardware>& hardware) {
  for (const Cpu& cpu : known_cpus()) {
    const std::string level = cpu.x86_level() == 0 ? cpu.architecture : x86_level_name(cpu.x86_level());
    hardware.push_back({"--cpu", cpu.name, cpu.aliases, std::string(trim(cpu.vendor + " " + level))});
  }
}

// One line for each compute capability and gfx target.
void add_gpus(std::vector<NamedHardware>& hardware) {
  for (const Gpu& gpu : known_gpus()) {
    const std::string name = "sm_" + std::to_string(gpu.sm);
    if (hardware.empty() || hardware.back().name != name) hardware.push_back({"--gpu", name, {}, gpu.family});
    hardware.back().aliases.push_back(gpu.name);
  }
  for (const AmdGpu& gpu : known_amd_gpus()) {
    if (hardware.back().name != gpu.target.processor)
      hardware.push_back({"--gpu", gpu.target.processor, {}, "AMD"});
    if (gpu.name != gpu.target.processor) hardware.back().aliases.push_back(gpu.name);
  }
}

}  // namespace

TargetList list_targets(const std::vector<std::string>& names) {
  TargetList list;
  Strings wanted;
  for (const std::string& typed : names) {
    const Strings found = release_names(typed);
    wanted.insert(wanted.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    const std::string advice = suggest_release(typed);
    list.errors.push_back({typed, "no such built-in target" + (advice.empty() ? "" : "; " + advice)});
  }
  for (const Release& release : releases()) {
    if (!names.empty() && !contains(wanted, release.name)) continue;
    if (list.targets.empty() || list.targets.back().name != release.name)
      list.targets.push_back(summarise_release(release));
    list.targets.back().architectures.push_back(release.architecture->name);
  }
  if (names.empty()) {
    add_cpus(list.hardware);
    add_gpus(list.hardware);
  }
  return list;
}

}  // namespace hostfit
