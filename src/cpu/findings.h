// Compares the features that code needs with the target's CPU.
#pragma once

#include "cpu/needs.h"
#include "model/diagnostic.h"

namespace hostfit {

struct CpuCase {
  const Target& target;
  const Simulation& simulation;
  const CpuNeeds& cpu;
};

Diagnostics check_cpu(const CpuCase& evidence);
Diagnostics check_cpu_vendor(const CpuCase& evidence);
// Start-up code that refuses the size of the pages.
Diagnostics check_page_size(const Simulation& simulation);

// What the answer would hang on, had the target a CPU.
Strings cpu_assumptions(const CpuCase& evidence);

}  // namespace hostfit
