// The facts of a release's core libraries, put together from the tables in data/core-symbols.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "target/releases.h"
#include "tree/file.h"

namespace hostfit {

// By file name; the loader is among them. Facts are built on first use, and releases that agree share them.
std::map<std::string, FilePointer> core_libraries(const Release& release);
// A library of the slim images. Null when the table does not have its symbols.
FilePointer slim_library(const Release& release, std::string_view soname);
// A stand-in that defines nothing, but for the init function of `module` if one is named.
FilePointer library_that_needs(const Release& release, const Strings& sonames,
                               const std::string& module = "");
// A sound little-endian, 64-bit shared object with nothing in it.
ObjectFacts empty_library(const Architecture& architecture);
Strings default_library_folders(const Release& release);
// Whether the tables name the symbols of that version. They cannot for one that is newer than their sources.
bool lists_symbols_of(const Release& release, std::string_view version);

}  // namespace hostfit
