#pragma once

#include <string>
#include <string_view>

#include "model/object_facts.h"

namespace hostfit {

// The facts of any file, ELF or not. Bad input never throws: it is recorded in `damage`.
ObjectFacts read_object(std::string_view bytes);
// The same for bytes that cost nothing to keep. Large tables then stay where they lie.
ObjectFacts read_mapped_object(const Bytes& bytes);

// Tells the format from a file's first bytes; 512 are enough.
FileFormat detect_format(std::string_view bytes);

// A C++ or Rust name as in the source; any other name unchanged.
std::string demangle(const std::string& symbol);

}  // namespace hostfit
