#pragma once

#include <string_view>

#include "elf/elf_image.h"
#include "model/object_facts.h"

namespace hostfit {

// Reads the headers, notes and .comment into `facts`. Throws Error, leaving what it had read.
ElfImage read_header_facts(std::string_view bytes, ObjectFacts& facts);

}  // namespace hostfit
