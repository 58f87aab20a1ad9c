#include "base/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "base/bytes.h"

namespace hostfit {
namespace {

constexpr int kHeapStep = 64 << 20;  // also the size of a thread's heap

std::atomic<bool> wants_huge_pages = false;
thread_local bool has_huge_pages = false;

// The heap's last huge page has been begun with small ones, so the rest of that is left unused.
void advise_rest_of_heap(size_t size) {
  // Too large for any gap, so it comes from the end.
  constexpr size_t kProbe = 256 << 10;
  thread_local const auto probe = std::make_unique_for_overwrite<std::array<char, kProbe>>();
  const auto end = reinterpret_cast<uintptr_t>(probe->data()) + kProbe;
  const size_t gap = round_up(end, kHugePage) - end;
  madvise(probe->data() + kProbe + gap, size - 2 * kHugePage, MADV_HUGEPAGE);
  has_huge_pages = true;
  thread_local const auto unused = std::make_unique_for_overwrite<char[]>(gap);  // NOLINT(*-avoid-c-arrays)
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

bool is_lasting_thread() { return has_huge_pages; }

void use_huge_pages_in_thread() {
  if (wants_huge_pages) advise_rest_of_heap(kHeapStep);
}

}  // namespace hostfit
