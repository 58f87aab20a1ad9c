// What memory allocators do on pages that are larger than they were built for.
#pragma once

#include "isa/image/code_image.h"

namespace hostfit {

// jemalloc says so, and then only fails to allocate.
bool is_page_size_complaint(std::string_view text);
// Whether the file can do nothing once its own allocator gives nothing.
bool lives_on_its_allocator(const isa::CodeImage& image);

}  // namespace hostfit
