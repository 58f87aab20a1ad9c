// Where a pin goes: the program that keeps the requirements that were checked, and the files that hold them.
#pragma once

#include "remedy/planner.h"

namespace hostfit {

PlannedStep::Keeper keeper_of(const Assessment& result);

// The edits of the files that were checked, for the pins among the steps. Marks those that they hold.
FileEdits edits_for_pins(const Assessment& result, std::vector<PlannedStep>& steps);
// The same for any files of one install, such as those that a Dockerfile names.
FileEdits edits_for_pins(const std::vector<TextFile>& files, std::vector<PlannedStep>& steps);

// The projects that were fetched before, and are named like that top-level module.
Strings cached_sources_of(const std::string& module);

}  // namespace hostfit
