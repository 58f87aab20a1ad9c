// A policy's own rules, and what it does to the findings of all others.
#pragma once

#include <string>
#include <vector>

#include "artifact/input.h"
#include "hostfit/inspection.h"
#include "policy/needs.h"
#include "policy/policy.h"
#include "target/target.h"

namespace hostfit {

// Ceilings, allowed libraries, GPUs and the baseline.
Result judge_limits(const Policy& policy, const Inspection& inspection, const std::vector<Needs>& baseline);
Result judge_host(const HostRequirements& wanted, const Target& target);
// A release has builds for several platforms and Pythons. Drops the check of one on a target that another
// serves, and reports a build that no target is left for.
void match_alternatives(const std::vector<InputPointer>& inputs, std::vector<Result>& results);
// Applies severities and waivers. With `complete`, all that the policy asks for was run, so an unused waiver
// is reported.
void apply_policy(const Policy& policy, const std::string& today, bool complete, CheckReport& report);
// A policy that these inputs meet.
std::string policy_text_for(const std::vector<Inspection>& inspections);

}  // namespace hostfit
