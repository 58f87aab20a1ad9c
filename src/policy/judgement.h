// A policy's own rules, and what it does to the findings of all others.
#pragma once

#include <string>
#include <vector>

#include "hostfit/inspection.h"
#include "policy/needs.h"
#include "policy/policy.h"
#include "target/target.h"

namespace hostfit {

// Ceilings, allowed libraries, GPUs and the baseline.
Result judge_limits(const Policy& policy, const Inspection& inspection, const std::vector<Needs>& baseline);
Result judge_host(const HostRequirements& wanted, const Target& target);
// Applies severities and waivers. With `complete`, all that the policy asks for was run, so an unused waiver
// is reported.
void apply_policy(const Policy& policy, const std::string& today, bool complete, CheckReport& report);
// A policy that these inputs meet.
std::string policy_text_for(const std::vector<Inspection>& inspections);

}  // namespace hostfit
