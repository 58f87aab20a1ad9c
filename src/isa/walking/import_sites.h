// Where a function of an x86-64 file may import, or call one that may. It is told from bytes that are not
// decoded: any four could be a distance, which finds a site too many, and none too few among direct calls.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "isa/walking/block_order.h"

namespace hostfit::isa {

class ImportSites {
 public:
  // `is_importing_stub` tells of an address whether it is an entry of the PLT, and if so whether that
  // imports. `slots` are the file's variables that point to a function which does. The image must outlive it.
  ImportSites(const CodeImage& image, std::set<uint64_t> slots,
              std::function<std::optional<bool>(uint64_t)> is_importing_stub)
      : image_(image), slots_(std::move(slots)), is_importing_stub_(std::move(is_importing_stub)) {}

  // The block of highest rank that has one. Null if none has.
  const BlockOrder::Block* last_in(const BlockOrder& order);

 private:
  // Calls `visit(place, target)` for the slots that it uses, and for the code outside it that it calls or
  // jumps to.
  void find_references(Range function, const std::function<void(uint64_t, uint64_t)>& visit) const;
  bool may_import(uint64_t target, int depth);

  const CodeImage& image_;
  std::set<uint64_t> slots_;
  std::function<std::optional<bool>(uint64_t)> is_importing_stub_;
  std::unordered_map<uint64_t, bool> known_;
  uint64_t bytes_read_ = 0;
};

}  // namespace hostfit::isa
