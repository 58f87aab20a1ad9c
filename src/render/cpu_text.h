#pragma once

#include "hostfit/cpu.h"
#include "render/page.h"

namespace hostfit {

// The part of `inspect`'s report that is about the CPU.
void write_cpu_requirements(const CpuRequirements& requirements, Page& page);

}  // namespace hostfit
