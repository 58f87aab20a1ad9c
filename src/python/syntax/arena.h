#pragma once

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
class Arena : public std::pmr::memory_resource {
 public:
  explicit Arena(size_t first_block = size_t{64} << 10) : blocks_(first_block) {}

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
  size_t used() const { return used_; }
  // For whoever adds to one that threads share.
  std::mutex& lock() { return lock_; }

 private:
  void* take(size_t size, size_t alignment) {
    used_ += size;
    return blocks_.allocate(size, alignment);
  }
  void* do_allocate(size_t size, size_t alignment) override { return take(size, alignment); }
  void do_deallocate(void*, size_t, size_t) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::pmr::monotonic_buffer_resource blocks_;
  std::mutex lock_;
  size_t used_ = 0;
};

}  // namespace hostfit::python
