#pragma once

#include "elf/elf_image.h"

namespace hostfit {

// The C strings of an extension module that could name another module: "numpy._core._multiarray_umath".
// Names within the file's own `modules` are left out.
Strings read_dotted_names(const ElfImage& image, const Strings& modules);

// Whether a file may have the text as a constant. It passes over code, which is most of a large file.
bool may_have_constant(std::string_view file, std::string_view text);

}  // namespace hostfit
