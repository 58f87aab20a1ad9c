#include "gpu/diagnostics.h"

#include "base/path.h"

namespace hostfit {

Diagnostic gpu_failure(std::string rule, const Attempt& attempt, const std::string& path, GpuError error) {
  Diagnostic finding{.rule = std::move(rule),
                     .severity = attempt.is_mandatory() ? Severity::kError : Severity::kWarning,
                     .stage = attempt.is_mandatory() ? Stage::kFirstGpuUse : Stage::kFeatureUnavailable,
                     .loader_message = error.text,
                     .exception = error.name,

                     .files = {path},
                     .through = attempt.through,
                     .concerns = {HostPart::kGpu}};
  if (!attempt.is_mandatory() && attempt.lost) finding.lost = {*attempt.lost};
  add_once(finding.through, ChainStep::file(normal_path(attempt.path)));
  add_once(finding.through, ChainStep::file(path));
  return finding;
}

Diagnostic gpu_unknown(std::string rule, const Attempt& attempt, const std::string& path) {
  Diagnostic finding = gpu_failure(std::move(rule), attempt, path);
  if (finding.severity == Severity::kError) finding.severity = Severity::kUnknown;
  return finding;
}

Diagnostic gpu_risk(std::string rule, const std::string& path, Severity severity) {
  return {.rule = std::move(rule),
          .severity = severity,
          .stage = Stage::kRisk,
          .files = path.empty() ? Strings() : Strings{path},
          .concerns = {HostPart::kGpu}};
}

void add_or_merge(Diagnostic finding, Diagnostics& findings) {
  const auto same = std::ranges::find_if(findings, [&](const Diagnostic& each) {
    return each.rule == finding.rule && each.severity <= finding.severity && each.about == finding.about;
  });
  if (same == findings.end()) return findings.push_back(std::move(finding));
  for (const std::string& path : finding.files) add_once(same->files, path);
}

void soften(Diagnostic& finding, Loss lost) {
  finding.severity = Severity::kWarning;
  finding.stage = Stage::kFeatureUnavailable;
  finding.lost = {std::move(lost)};
}

std::vector<BroughtFile> brought_files(const Simulation& simulation) {
  std::vector<BroughtFile> files;
  std::set<const ObjectFacts*> seen;
  for (const bool mandatory : {true, false}) {
    for (const Attempt& attempt : simulation.attempts) {
      if (attempt.is_mandatory() != mandatory || attempt.result.failure()) continue;
      for (const LoadedFile& file : attempt.result.added) {
        if (seen.insert(file.facts.get()).second) files.push_back({file, &attempt});
      }
    }
  }
  return files;
}

}  // namespace hostfit
