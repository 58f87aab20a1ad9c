// The steps of check and inspect on inputs that are read already, for commands that combine them.
#pragma once

#include <vector>

#include "api/target_source.h"
#include "artifact/input.h"
#include "hostfit/hostfit.h"

namespace hostfit {

// The request's paths and targets are not used.
void check_inputs(const std::vector<InputPointer>& inputs, const std::vector<TargetSource>& targets,
                  const CheckRequest& request, CheckReport& report);
void inspect_inputs(const std::vector<InputPointer>& inputs, InspectReport& report);
void audit_inputs(const std::vector<InputPointer>& inputs, const Strings& excluded, CheckReport& report);

// Several builds of one release would otherwise bear one name.
void name_alternatives_by_file(std::vector<Result>& results);

}  // namespace hostfit
