#include "isa/walking/import_sites.h"

#include <cstring>

namespace hostfit::isa {

void ImportSites::find_references(Range function,
                                  const std::function<void(uint64_t, uint64_t)>& visit) const {
  constexpr uint8_t kCall = 0xe8, kJump = 0xe9, kTwoBytes = 0x0f, kBranches = 0x80, kOperandMask = 0xc7,
                    kRelative = 5;
  const ByteReader code(image_.code_at(function.start).substr(0, function.size()), "the function");
  for (uint64_t at = 1; at + 4 <= code.size(); ++at) {
    const uint8_t before = code.u8(at - 1);
    const bool is_transfer = before == kCall || before == kJump ||
                             ((before & 0xf0) == kBranches && at > 1 && code.u8(at - 2) == kTwoBytes);
    if (!is_transfer && (slots_.empty() || (before & kOperandMask) != kRelative)) continue;
    const uint64_t target = function.start + at + 4 + static_cast<int32_t>(code.u32(at));
    if (is_transfer ? !function.holds(target) : slots_.contains(target)) visit(function.start + at, target);
  }
}

bool ImportSites::may_import(uint64_t target, int depth) {
  constexpr int kDeepest = 8;
  constexpr uint64_t kMostBytes = 128 << 10;
  if (slots_.contains(target)) return true;
  if (image_.code_at(target).empty()) return false;
  // A circle of calls adds nothing.
  if (const auto [entry, is_new] = known_.try_emplace(target, false); !is_new) return entry->second;
  if (const auto imports = is_importing_stub_(target)) return known_[target] = *imports;
  const auto function = image_.function_around(target);
  if (!function) return false;
  bool imports = depth == kDeepest || (bytes_read_ += function->size()) > kMostBytes;
  if (!imports)
    find_references(*function,
                    [&](uint64_t, uint64_t callee) { imports = imports || may_import(callee, depth + 1); });
  return known_[target] = imports;
}

const BlockOrder::Block* ImportSites::last_in(const BlockOrder& order) {
  std::vector<std::pair<const BlockOrder::Block*, uint64_t>> references;
  find_references(order.bounds(), [&](uint64_t place, uint64_t target) {
    if (const BlockOrder::Block* block = order.around(place)) references.emplace_back(block, target);
  });
  std::ranges::sort(references, std::greater(),
                    [](const auto& each) { return std::pair(each.first->rank, each.second); });
  const auto last =
      std::ranges::find_if(references, [&](const auto& each) { return may_import(each.second, 0); });
  return last != references.end() ? last->first : nullptr;
}

}  // namespace hostfit::isa
