#pragma once

#include "elf/elf_image.h"
#include "model/object_facts.h"

namespace hostfit {

// A loader's version and search path, and a Python's suffix, are in no table: they are string constants.
// Only files whose exports show them to be such a runtime are searched.
RuntimeFacts read_runtime_strings(const ElfImage& image, const ExportTable& exports);

}  // namespace hostfit
