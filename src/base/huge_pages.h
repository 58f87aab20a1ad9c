// Faulting in small pages takes a tenth of a short run.
#pragma once

#include <cstddef>

namespace hostfit {

constexpr size_t kHugePage = size_t{2} << 20;

// For a program, which owns its allocator: from now on its heaps grow in large steps and in huge pages.
void use_huge_pages();
// Each thread has a heap of its own. It does nothing unless the program has asked for that.
void use_huge_pages_in_thread();
// Whether one of those has been called in this thread.
bool is_lasting_thread();

}  // namespace hostfit
