#pragma once

#include "elf/dynamic_tables.h"
#include "model/object_facts.h"

namespace hostfit {

// Fills in the exports and references. Throws Error.
//
// Nothing in the dynamic section gives the length of the symbol table, and a loader never needs it: it
// reaches definitions through the hash table and references through the relocations. So does this.
void read_symbols(DynamicSection& section, const Bytes& file, ObjectFacts& facts);

}  // namespace hostfit
