// Where a function of an x86-64 file may import, or call one that may. Of calls through pointers, only those
// by given variables count.
#pragma once

#include <functional>
#include <unordered_map>

#include "isa/walking/block_order.h"

namespace hostfit::isa {

class ImportSites {
 public:
  // `is_importing_stub` tells of an address whether it is an entry of the PLT, and if so whether that
  // imports. `slots` are the file's variables that point to a function which does. The image must outlive it.
  ImportSites(const CodeImage& image, std::vector<uint64_t> slots,
              std::function<std::optional<bool>(uint64_t)> is_importing_stub)
      : image_(image), slots_(std::move(slots)), is_importing_stub_(std::move(is_importing_stub)) {}

  // The block of highest rank that has one. Null if none has.
  const BlockOrder::Block* last_in(const BlockOrder& order);

 private:
  bool may_import(uint64_t target, int depth);

  const CodeImage& image_;
  std::vector<uint64_t> slots_;
  std::function<std::optional<bool>(uint64_t)> is_importing_stub_;
  std::unordered_map<uint64_t, bool> known_;
  uint64_t bytes_read_ = 0;
};

}  // namespace hostfit::isa
