// A policy's own rules, and what it does to the findings of all others.
#pragma once

#include <string>
#include <vector>

#include "artifact/input.h"
#include "hostfit/inspection.h"
#include "model/assessment.h"
#include "policy/needs.h"
#include "policy/policy.h"
#include "target/target.h"

namespace hostfit {

// Ceilings, allowed libraries, GPUs and the baseline.
Assessments judge_limits(const Policy& policy, const std::vector<Inspection>& inspections,
                         const std::vector<Needs>& baseline);
Assessment judge_host(const HostRequirements& wanted, const Target& target, Session& session);
// A release has builds for several platforms and Pythons. Drops the check of one on a target that another
// serves, and reports a build that no target is left for.
Assessments match_alternatives(const std::vector<InputPointer>& inputs, const Assessments& results);
// Which of the policy's demands were judged in full, so that a waiver which matches nothing is unused.
struct Judged {
  bool files = false;
  bool host = false;
};

// Applies severities and waivers.
Assessments apply_policy(const Policy& policy, const std::string& today, Judged judged, Assessments results);
// A policy that these inputs meet.
std::string policy_text_for(const std::vector<Inspection>& inspections);

// For a first policy, whose wheels import dependencies that were not given.
std::string dependency_waiver_text();
// For what is only installed, and has no files of its own to hold to limits.
std::string project_policy_text();

}  // namespace hostfit
