// The program's `new`. An import makes hundreds of thousands of small objects, in bursts that glibc's lists
// of seven do not hold. mimalloc, jemalloc and tcmalloc take longer to start than they save in so short a
// run.
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/bytes.h"
#include "base/huge_pages.h"

namespace hostfit {
namespace {

constexpr size_t kStep = alignof(std::max_align_t), kLargestBlock = 512;
// A chunk has blocks of one size, and is never given back. So there is a bound, past which malloc serves.
constexpr size_t kChunk = 8 << 10, kRegion = size_t{128} << 20;

struct FreeBlock {
  FreeBlock* next;
};

// Of one size, for one thread.
struct Supply {
  FreeBlock* freed = nullptr;
  char* fresh = nullptr;
  char* end = nullptr;
};

std::atomic<char*> region = nullptr;
std::atomic<size_t> region_used = 0;
std::array<uint8_t, kRegion / kChunk> steps_of_chunk;
thread_local std::array<Supply, kLargestBlock / kStep + 1> supplies;

char* reserve_region() {
  void* start = mmap(nullptr, kRegion + kHugePage, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<uintptr_t>(start);
  char* aligned = static_cast<char*>(start) + (round_up(address, kHugePage) - address);
  madvise(aligned, kRegion, MADV_HUGEPAGE);
  return region = aligned;
}

// A thread that is soon gone would take its chunks with it.
[[gnu::noinline]] bool refill(size_t steps) {
  if (!is_lasting_thread() || region_used >= kRegion) return false;
  static char* const start = reserve_region();
  const size_t offset = region_used.fetch_add(kChunk);
  if (start == nullptr || offset >= kRegion) return false;
  steps_of_chunk[offset / kChunk] = static_cast<uint8_t>(steps);
  supplies[steps].fresh = start + offset;
  supplies[steps].end = start + offset + kChunk - kChunk % (steps * kStep);
  return true;
}

void* take(size_t size) {
  if (size != 0 && size <= kLargestBlock) {
    const size_t steps = (size + kStep - 1) / kStep;
    Supply& supply = supplies[steps];
    if (supply.freed != nullptr) return std::exchange(supply.freed, supply.freed->next);
    if (supply.fresh != supply.end || refill(steps))
      return std::exchange(supply.fresh, supply.fresh + steps * kStep);
  }
  if (void* block = std::malloc(size != 0 ? size : 1)) return block;
  throw std::bad_alloc();
}

void give_back(void* block) {
  const char* start = region.load(std::memory_order_relaxed);
  const size_t offset = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(start);
  if (start == nullptr || offset >= kRegion) return std::free(block);
  Supply& supply = supplies[steps_of_chunk[offset / kChunk]];
  supply.freed = new (block) FreeBlock{supply.freed};
}

}  // namespace
}  // namespace hostfit

void* operator new(size_t size) { return hostfit::take(size); }
void operator delete(void* block) noexcept { hostfit::give_back(block); }
void operator delete(void* block, size_t /*size*/) noexcept { hostfit::give_back(block); }
