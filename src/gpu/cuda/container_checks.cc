#include <fmt/format.h>

#include "gpu/cuda/checks.h"
#include "gpu_facts/cuda/container_toolkit.h"

namespace hostfit {

Diagnostics check_container_start(const Deployment& deployment) {
  const Target& target = deployment.target();
  const Strings yes = {"1", "t", "true"};
  if (!target.gpu.is_container_image || !target.gpu.driver ||
      contains(yes, lower_case(value_in(target.environment, "NVIDIA_DISABLE_REQUIRE"))))
    return {};
  Diagnostics findings;
  for (const auto& [name, value] : target.environment) {
    if (!name.starts_with("NVIDIA_REQUIRE_") || name.starts_with("NVIDIA_REQUIRE_JETPACK")) continue;
    const RequirementCheck check = check_requirement(value, target.gpu);
    if (check.holds == true) continue;
    Diagnostic finding{
        .rule = "container-requirement", .concerns = {HostPart::kGpu}, .is_met_first = true, .about = {name}};
    if (!check.holds) {
      finding.severity = Severity::kUnknown;
      finding.message =
          fmt::format("hostfit cannot tell whether this GPU and driver meet the image's {}", name);
      finding.fixes = {fix::in_request("give --gpu a model's name, and --driver")};
      findings.push_back(std::move(finding));
      continue;
    }
    const auto release = check.first_unmet.starts_with("cuda>=")
                             ? CudaVersion::parse(cut(check.first_unmet, "=").second)
                             : std::nullopt;
    finding.message =
        fmt::format("the container will not start: the image's {} asks for {}, and the driver is {}", name,
                    check.first_unmet, target.gpu.driver->text());
    finding.loader_message =
        "nvidia-container-cli: requirement error: unsatisfied condition: " + check.first_unmet;
    if (check.first_unmet.starts_with("cuda"))
      finding.loader_message +=
          ", please update your driver to a newer version, or use an earlier cuda container";
    if (release) finding.fixes = {fix::UpgradeDriver{driver_of(*release)}};
    finding.fixes.emplace_back(fix::on_target("use an image for an older CUDA"));
    finding.fixes.emplace_back(fix::SetVariable{"NVIDIA_DISABLE_REQUIRE", "1"});
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace hostfit
