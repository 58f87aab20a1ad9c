// The versions that SQLite and OpenSSL report, which packages test as they are imported.
#pragma once

#include <string>

#include "elf/elf_image.h"
#include "model/object_facts.h"

namespace hostfit {

// "3.40.1" or "OpenSSL 3.0.11 19 Sep 2023". Empty for any other library, and when the file is ambiguous.
std::string reported_version(const ElfImage& image, const ExportTable& exports);

}  // namespace hostfit
