#include "imports/projects/allocators.h"

#include "base/search.h"

namespace hostfit {

bool is_page_size_complaint(std::string_view text) {
  return has_text(text, "page size") && has_text(lower_case(text), "unsupported");
}

// Rust has one allocator for all, and aborts with these words.
bool lives_on_its_allocator(const isa::CodeImage& image) {
  return image.find_export("malloc") || has_bytes(image.bytes().view(), "memory allocation of ");
}

}  // namespace hostfit
