#pragma once

#include <llvm/Support/Allocator.h>

#include <algorithm>
#include <cstddef>
#include <memory_resource>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

namespace hostfit::python {

// Holds syntax or values for as long as it lasts itself. Destructors are not run, so what lives here must
// own no other memory.
class Arena final : public std::pmr::memory_resource {
 public:
  template <typename Item, typename... Args>
  Item* make(Args&&... args) {
    return new (take(sizeof(Item), alignof(Item))) Item{std::forward<Args>(args)...};
  }
  template <typename Item>
  std::span<Item> copy(std::span<const Item> items) {
    if (items.empty()) return {};
    auto* first = static_cast<Item*>(take(items.size_bytes(), alignof(Item)));
    std::copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }
  std::string_view copy(std::string_view text) { return {copy<char>(text).data(), text.size()}; }
  size_t used() const { return blocks_.getBytesAllocated(); }
  // For whoever adds to one that threads share.
  std::mutex& lock() { return lock_; }

 private:
  [[gnu::flatten]] void* take(size_t size, size_t alignment) {
    return blocks_.Allocate(size, llvm::Align(alignment));
  }
  void* do_allocate(size_t size, size_t alignment) override { return take(size, alignment); }
  void do_deallocate(void*, size_t, size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  // Its blocks start small and grow slowly, so that thousands of files waste little.
  static constexpr size_t kFirstBlock = 1024, kBlocksOfOneSize = 16;
  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, kFirstBlock, kFirstBlock, kBlocksOfOneSize> blocks_;
  std::mutex lock_;
};

}  // namespace hostfit::python
