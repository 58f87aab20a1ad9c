#include "inspect/hardware_coverage.h"

#include <array>

#include "base/error.h"
#include "cpu/requirements.h"
#include "gpu/cuda/needs.h"
#include "gpu/rocm/needs.h"

namespace hostfit {
namespace {

using Level = HardwareSupport::Level;

// One CPU stands for each level in wide use.
std::vector<HardwareSupport> cpu_support(const std::vector<CpuRequirements>& requirements) {
  std::vector<HardwareSupport> kinds;
  for (const CpuRequirements& needs : requirements) {
    for (const char* name : {"core2", "nehalem", "sandybridge", "haswell", "zen2", "skylake-avx512",
                             "cortex-a72", "graviton2", "graviton3"}) {
      const Cpu& cpu = find_cpu(name);
      const auto has = [&](const std::string& feature) { return cpu.features.contains(feature); };
      if (cpu.architecture != needs.architecture) continue;
      kinds.push_back(!std::ranges::all_of(needs.at_load.features, has) ? HardwareSupport{name, Level::kNone}
                      : std::ranges::all_of(needs.in_use.features, has)
                          ? HardwareSupport{name, Level::kNative}
                          : HardwareSupport{name, Level::kPartial, "loads only"});
    }
  }
  return kinds;
}

// One GPU stands for each compute capability in wide use.
std::vector<HardwareSupport> gpu_support(const std::vector<GpuCoverage>& coverage) {
  std::vector<HardwareSupport> kinds;
  for (const char* name : {"P100", "V100", "T4", "A100", "A10", "L4", "H100", "B200", "RTX 5090", "MI100",
                           "MI250X", "MI300X", "MI355X", "RX 6800", "RX 7900", "RX 9070"}) {
    const auto found =
        std::ranges::find_if(coverage, [&](const GpuCoverage& each) { return contains(each.gpus, name); });
    if (found == coverage.end()) continue;
    constexpr std::array kLevels = {Level::kNative, Level::kPartial, Level::kUnknown, Level::kNone};
    kinds.push_back({name, kLevels.at(static_cast<size_t>(found->support)),
                     found->support == GpuSupport::kJit ? "JIT" : ""});
  }
  return kinds;
}

}  // namespace

std::vector<HardwareCoverage> hardware_coverage(const std::vector<InputPointer>& inputs, Session& session) {
  std::vector<HardwareCoverage> groups;
  std::vector<Strings> members;
  for (const InputPointer& input : inputs) {
    HardwareCoverage own;
    try {
      own.cpus = cpu_support(cpu_requirements_of(input, session));
      own.gpus = gpu_support(gpu_needs_of(*input, session).coverage);
      std::ranges::move(gpu_support(rocm_needs_of(*input, session).coverage), std::back_inserter(own.gpus));
    } catch (const Error&) {
      own.cpus = {{"not all of it could be read", Level::kUnknown}};
    }
    if (own.cpus.empty() && own.gpus.empty()) continue;
    const size_t group = std::ranges::find_if(groups,
                                              [&](const HardwareCoverage& each) {
                                                return each.cpus == own.cpus && each.gpus == own.gpus;
                                              }) -
                         groups.begin();
    if (group == groups.size()) {
      groups.push_back(std::move(own));
      members.emplace_back();
    }
    members[group].push_back(input->label());
    groups[group].subject = list_in_words(members[group], 3);
  }
  return groups;
}

}  // namespace hostfit
