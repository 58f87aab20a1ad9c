// The versions that CPython, SQLite and OpenSSL report, which installers and packages test.
#pragma once

#include <string>

#include "elf/elf_image.h"
#include "model/object_facts.h"

namespace hostfit {

// "3.40.1" or "OpenSSL 3.0.11 19 Sep 2023". Empty for any other library, and when the file is ambiguous.
std::string reported_version(const ElfImage& image, const ExportTable& exports);
// "3.11.2", of an interpreter whose extension modules have that suffix. Empty when the file is ambiguous.
std::string python_release(const ElfImage& image, std::string_view extension_suffix);

}  // namespace hostfit
