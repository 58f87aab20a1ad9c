// Results on several targets: one line for each group of targets that fare alike.
#pragma once

#include <vector>

#include "hostfit/report.h"
#include "render/page.h"

namespace hostfit {

// Where one subject meets several targets, writes its matrix. Gives the results that still need telling in
// full: all of them without a matrix, and with one the first of each cause, or with --verbose of each group.
// A fleet's matrix holds its causes itself.
std::vector<const Result*> write_matrices(const std::vector<Result>& results, bool shows_tree, Page& page);

// One to a line. A target has the gravest verdict of its results.
std::string list_of_targets(const CheckReport& report, std::string_view verdicts);

}  // namespace hostfit
