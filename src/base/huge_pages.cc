#include "base/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <new>

#include "base/bytes.h"

namespace hostfit {
namespace {

constexpr int kHeapStep = 64 << 20;  // also the size of a thread's heap

std::atomic<bool> wants_huge_pages = false;

// The heap's last huge page has been begun with small ones, so the rest of that is left unused.
void advise_rest_of_heap(size_t size) {
  // Too large for any gap, so it comes from the end.
  constexpr size_t kProbe = 256 << 10;
  thread_local char* volatile probe = static_cast<char*>(::operator new(kProbe, std::nothrow));
  if (probe == nullptr) return;
  const auto end = reinterpret_cast<uintptr_t>(probe) + kProbe;
  const size_t gap = round_up(end, kHugePage) - end;
  madvise(probe + kProbe + gap, size - 2 * kHugePage, MADV_HUGEPAGE);
  [[maybe_unused]] thread_local void* volatile unused = ::operator new(gap, std::nothrow);
}

}  // namespace

void use_huge_pages() {
  constexpr int kFirstStep = 4 * kHeapStep;
  // Fast bins only put off the joining of free blocks, and make it slower.
  mallopt(M_MXFAST, 0);
  mallopt(M_TRIM_THRESHOLD, 2 * kFirstStep);
  mallopt(M_MMAP_THRESHOLD, kHeapStep / 16);
  mallopt(M_TOP_PAD, kFirstStep);
  advise_rest_of_heap(kFirstStep);
  mallopt(M_TOP_PAD, kHeapStep);
  wants_huge_pages = true;
}

void use_huge_pages_in_thread() {
  if (wants_huge_pages) advise_rest_of_heap(kHeapStep);
}

}  // namespace hostfit
