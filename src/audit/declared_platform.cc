#include "audit/declared_platform.h"

#include <fmt/format.h>

#include "isa/features.h"

namespace hostfit {
namespace {

// As an image writes it: "v3", "v8.1".
std::string variant_of(const Cpu& cpu) {
  if (cpu.architecture == "x86_64") return fmt::format("v{}", cpu.x86_level());
  return isa::level_of(isa::Family::kAarch64, isa::features_of(cpu)).substr(3);
}

std::optional<Diagnostic> variant_finding(const OwnStart& start, const FoundFloor& found) {
  const bool is_x86 = start.architecture == "x86_64";
  if (found.floor.cpu.because.empty() || (!is_x86 && start.architecture != "aarch64")) return std::nullopt;
  const std::string first = is_x86 ? "v1" : "v8.0";
  const std::string declared =
      std::max(start.variant, first, VersionLess()) + (!is_x86 && start.variant == "v9" ? ".0" : "");
  const Cpu& cpu = find_cpu(found.floor.cpu.value);
  const std::string needed = variant_of(cpu);
  // No level of x86-64 has all that such a chip was chosen for.
  const bool is_past_levels = is_x86 && cpu.vendor != "generic";
  if (!is_past_levels && !VersionLess()(declared, needed)) return std::nullopt;
  // RHEL 9 builds everything for v2. An Arm chip may be of a later version than the features that it stands
  // for.
  const bool is_grave = is_x86 ? !is_past_levels && needed != "v2" : declared == first;
  const auto fault = found.lesser_cpus.find(
      is_x86 ? "x86-64-" + std::max<std::string>(declared, is_grave ? "v2" : "") : "armv8-a");
  Diagnostic finding = (fault == found.lesser_cpus.end() ? found.lesser_cpus.begin() : fault)->second;
  const std::string platform = is_x86 ? "linux/amd64" : "linux/arm64";
  finding.rule = "declared-platform";
  finding.message = fmt::format("{} {} to start, and its platform is {}{}",
                                finding.severity == Severity::kError ? "needs" : "may need", cpu.name,
                                platform, start.variant.empty() ? "" : "/" + start.variant);
  if (!is_grave) {
    finding.severity = Severity::kWarning;
    finding.stage = Stage::kRisk;
  }
  finding.fixes = {
      fix::rebuild("build for the platform's CPU, and put newer instructions behind a CPU test")};
  if (!is_past_levels)
    finding.fixes.emplace_back(fix::rebuild(fmt::format("publish it as {}/{}", platform, needed)));
  return finding;
}

}  // namespace

Assessment audit_declared_platform(const Target& image, const FoundFloor& found) {
  Assessment result{.subject = image.name,
                    .inputs = {image.name},
                    .action = Action::kAudit,
                    .files_loaded = found.left.files_loaded,
                    .paths = found.left.paths};
  const std::string& own = found.floor.architecture;
  if (!own.empty() && own != image.start.architecture) {
    result.diagnostics.push_back(
        {.rule = "declared-platform",
         .message = fmt::format("holds a system for {}, and declares {}", own, image.start.architecture),
         .fixes = {fix::rebuild("build it with the --platform that it is published for")}});
    return result;
  }
  if (auto finding = variant_finding(image.start, found)) result.diagnostics.push_back(std::move(*finding));
  if (found.left.diagnostics.empty()) return result;
  result.diagnostics.push_back(
      {.rule = "declared-platform",
       .severity = Severity::kUnknown,
       .message = "it may need a newer CPU than was found, since its check does not pass",
       .cause = found.left.diagnostics.front().message,
       .fixes = {fix::in_request("see what hostfit check says of it")}});
  return result;
}

}  // namespace hostfit
