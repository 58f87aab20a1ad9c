#pragma once

#include <functional>
#include <vector>

#include "api/target_source.h"
#include "artifact/artifact.h"
#include "model/assessment.h"

namespace hostfit {

using TargetCheck = std::function<Assessment(const Artifact&, const Target&)>;

// Checks every artifact on every target, opening each target once. Results are in the order of the artifacts.
// `check` is called from several threads.
Assessments check_on_each_target(const std::vector<Artifact>& artifacts,
                                 const std::vector<TargetSource>& sources, const TargetCheck& check,
                                 Session& session, std::vector<InputError>& errors,
                                 const char* activity = "checking");

// What the files are built for; null when that does not show.
const Architecture* architecture_of(const Artifact& artifact);

}  // namespace hostfit
