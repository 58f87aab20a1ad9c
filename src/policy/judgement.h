// A policy's own rules, and what it does to the findings of all others.
#pragma once

#include <string>
#include <vector>

#include "artifact/input.h"
#include "hostfit/floor.h"
#include "hostfit/inspection.h"
#include "model/assessment.h"
#include "policy/needs.h"
#include "policy/policy.h"
#include "target/target.h"

namespace hostfit {

// A waiver of it may name modules, which the finding lists in its `about`.
constexpr std::string_view kUnsuppliedModuleRule = "module-not-supplied";

// Ceilings, allowed libraries, GPUs and the baseline.
Assessments judge_limits(const Policy& policy, const std::vector<InputPointer>& inputs,
                         const std::vector<Inspection>& inspections, const std::vector<Needs>& baseline);
// What a build of the baseline provided, and its successor does not. Throws Error.
void judge_losses(const Needs& before, const Input& input, Assessment& result);
Diagnostic lost_builds_finding(const Needs& before, Strings tags);
Assessment judge_host(const HostRequirements& wanted, const Target& target, Session& session);
// A release has builds for several platforms and Pythons. Drops the check of one on a target that another
// serves, and reports a build that no target is left for.
Assessments match_alternatives(const std::vector<InputPointer>& inputs, const Assessments& results);
// Which of the policy's demands were judged in full, so that a waiver which matches nothing is unused.
struct Judged {
  bool files = false;
  bool host = false;
  Strings dependencies;  // that the wheels declare
};

// Applies severities and waivers.
Assessments apply_policy(const Policy& policy, const std::string& today, const Judged& judged,
                         Assessments results);
// The oldest releases that these inputs support, or else the host.
Strings initial_targets(const std::vector<Inspection>& inspections);
// A policy that holds these inputs to what they need now. `floors` has one for each.
std::string policy_text_for(const std::vector<Inspection>& inspections, const std::vector<Floor>& floors);

// The projects that the wheels require, without those of extras.
Strings declared_dependencies(const std::vector<InputPointer>& inputs);
// For a first policy, whose wheels import modules that were not given. `checks` are on its targets.
std::string dependency_waivers_text(const Assessments& checks, const Strings& dependencies);
// For what is only installed, and has no files of its own to hold to limits.
std::string project_policy_text();

}  // namespace hostfit
