// NVIDIA's libraries state their versions in no header, so these are read from their code and data.
#pragma once

#include <optional>

#include "elf/sections.h"
#include "gpu_facts/cuda/cuda_facts.h"
#include "gpu_facts/cuda/cuda_library.h"

namespace hostfit {

// The release of the cudart in a file, shared or static. For x86-64 only.
std::optional<CudaVersion> runtime_release(const ElfSections& sections);
// Fills in `version`, and for libcuda the fields of the driver. `facts.runtime` must be set.
void read_library_version(const CudaLibrary& library, const ObjectFacts& object, const ElfSections& sections,
                          CudaFacts& facts);

}  // namespace hostfit
