#pragma once

#include <string>

#include "hostfit/report.h"

namespace hostfit {

// The dependency graph as inline SVG, with the paths to the failures marked. A real stack has hundreds of
// libraries, so it shows those paths and their neighbours, or else the first few of each level. May be empty.
std::string graph_svg(const Result& result);

}  // namespace hostfit
