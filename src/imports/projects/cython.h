// What the modules that Cython generates have in common.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/object_facts.h"
#include "python/compiled_import.h"

namespace hostfit::cython {

// It can keep its helpers in one module of the package, which hands them out in capsules. This one imports.
constexpr std::string_view kSharedImport = "__Pyx__Import";

bool has_generated(const ObjectFacts& facts);

// A module's strings lie in one table, which may be packed. Nothing for other data, or past `most` bytes.
// With zlib, bzip2 or zstd, the module asks Python to unpack it.
std::optional<std::string> unpack_by_library(std::string_view packed, size_t most);
// With LZSS it has a loop of its own. `packed` may go on past the table's end.
std::optional<std::string> unpack_lzss(std::string_view packed, size_t size);

// Whether the strings are a whole table, and so hold every name that the module's own code sets.
bool lists_all_names(const python::NameSet& strings);

}  // namespace hostfit::cython
