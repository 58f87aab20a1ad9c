#pragma once

#include "elf/dynamic_tables.h"
#include "model/object_facts.h"

namespace hostfit {

// Fills in the version needs and definitions. Throws Error.
//
// Like a loader, it follows each chain to its end and ignores the counts. LLVM's readers go by the counts,
// and need section headers.
void read_versions(DynamicSection& section, ObjectFacts& facts);

}  // namespace hostfit
