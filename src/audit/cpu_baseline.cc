// A portable tag promises the architecture's first level, since an installer never looks at the CPU.
#include <fmt/format.h>

#include "audit/audit.h"
#include "cpu/requirements.h"

namespace hostfit {

void audit_cpu_baseline(const AuditSubject& subject, Assessment& result) {
  const auto is_portable = [](const WheelTag& tag) {
    return tag.linux_platform().value_or(PlatformTag()).libc.has_value();
  };
  const auto tag = std::ranges::find_if(subject.tags, is_portable);
  if (tag == subject.tags.end()) return;
  for (const CpuRequirements& cpu : cpu_requirements_of(subject.input, subject.session)) {
    const bool at_load = !cpu.required_at_load.empty();
    const std::vector<CpuFeatureUse>& uses = at_load ? cpu.required_at_load : cpu.required_in_use;
    if (uses.empty() || !tag->platform.ends_with(cpu.architecture)) continue;
    const CpuLevel& level = at_load ? cpu.at_load : cpu.in_use;
    // RHEL 9, and so the manylinux_2_34 image, builds everything for x86-64-v2.
    const bool is_grave = at_load && level.name != "x86-64" && level.name != "x86-64-v2";
    Diagnostic finding{
        .rule = "tag-cpu",
        .severity = is_grave ? Severity::kError : Severity::kWarning,
        .stage = is_grave ? Stage::kCrashAtImport : Stage::kRisk,
        .message = fmt::format("needs {} {}, and {} installs on any CPU", level.description,
                               at_load ? "to load" : "when it is used", tag->platform),
        .cause = describe(uses.back().evidence),
        .fixes = {fix::rebuild("build for the baseline, and put newer instructions behind a CPU test")}};
    finding.disassembly = uses.back().evidence.disassembly;
    for (const CpuFeatureUse& use : uses) {
      for (const std::string& file : use.files) add_once(finding.files, file);
    }
    result.diagnostics.push_back(std::move(finding));
  }
}

}  // namespace hostfit
