// Whether the distributions fit together.
#include <fmt/format.h>

#include "checks/checks.h"

namespace hostfit {

Diagnostics check_path_conflicts(const Evidence& evidence) {
  Diagnostics findings;
  for (const PathConflict& conflict : evidence.deployment.path_conflicts()) {
    findings.push_back(
        {.rule = "path-conflict",
         .severity = Severity::kWarning,
         .stage = Stage::kRisk,
         .message = fmt::format("{} and {} both install {}", conflict.first->label(),
                                conflict.second->label(), list_in_words(conflict.paths, 1)),
         .cause = "the one installed last overwrites the other, and removing either breaks both",
         .files = conflict.paths,
         .fixes = {fix::other_build(
             fmt::format("install only one of {} and {}", conflict.first->name, conflict.second->name))}});
  }
  return findings;
}

Diagnostics check_requirements(const Evidence& evidence) {
  Diagnostics findings;
  Strings absent;
  for (const UnmetRequirement& unmet : evidence.deployment.unmet_requirements()) {
    const std::string wanted = unmet.requirement->name + unmet.requirement->specifier;
    if (!unmet.supplied) {
      // One that is to be built has a finding of its own.
      if (std::ranges::count(evidence.deployment.artifact().installation.lacking, unmet.requirement->name,
                             &PackageVerdict::name) == 0)
        add_once(absent, unmet.requirement->name);
      continue;
    }
    findings.push_back(
        {.rule = "dependency-mismatch",
         .severity = Severity::kWarning,
         .stage = Stage::kRisk,
         .message = fmt::format("{} requires {}, and is installed with {}", unmet.wanted_by->label(), wanted,
                                unmet.supplied->label()),
         .fixes = {fix::InstallRequirement{unmet.requirement->name, unmet.requirement->specifier, true}}});
  }
  if (absent.empty()) return findings;
  findings.push_back(
      {.rule = "dependency-not-supplied",
       .severity = Severity::kNote,
       .stage = Stage::kRisk,
       .message = fmt::format("declared, but not supplied and so not checked: {}", list_in_words(absent, 20)),
       .fixes = {fix::in_request("check a folder that holds them too: pip download -d wheels WHEEL")}});
  return findings;
}

}  // namespace hostfit
