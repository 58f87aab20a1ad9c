#pragma once

#include "elf/dynamic_tables.h"

namespace hostfit {

// Looks for what makes a loader stop or crash although each table can be read. Throws Error for what stops
// any loader, and sets `glibc_damage` for what only glibc's checks.
void find_table_damage(const DynamicSection& section, ObjectFacts& facts);

}  // namespace hostfit
