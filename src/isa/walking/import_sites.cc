#include "isa/walking/import_sites.h"

#include "isa/scanning/descent.h"

namespace hostfit::isa {

bool ImportSites::may_import(uint64_t target, int depth) {
  constexpr int kDeepest = 8;
  constexpr uint64_t kMostBytes = 64 << 10;
  // A circle of calls adds nothing.
  if (const auto [entry, is_new] = known_.try_emplace(target, false); !is_new) return entry->second;
  if (const auto imports = is_importing_stub_(target)) return known_[target] = *imports;
  const Range function = function_bounds(image_, target);
  bool imports = depth == kDeepest || (bytes_read_ += function.size()) > kMostBytes;
  std::vector<uint64_t> callees;
  Descent descent(image_);
  descent.begin(imports ? Range() : function);
  descent.follow(target, [&](uint64_t, const Instruction& instruction) {
    const Form& form = *instruction.form;
    const bool is_direct = form.flow != Flow::kNext && form.has_target;
    if (is_direct && !function.holds(instruction.target)) callees.push_back(instruction.target);
    imports = imports || contains(slots_, instruction.target);
  });
  return known_[target] = imports || std::ranges::any_of(callees, [&](uint64_t callee) {
                            return may_import(callee, depth + 1);
                          });
}

const BlockOrder::Block* ImportSites::last_in(const BlockOrder& order) {
  const BlockOrder::Block* last = nullptr;
  const auto is_later = [&](const BlockOrder::Block* block) {
    return block != nullptr && (last == nullptr || block->rank > last->rank);
  };
  // Any four bytes could be the distance to a variable, which at worst finds a site too many.
  const uint64_t start = order.bounds().start;
  const ByteReader code(image_.code_at(start).substr(0, order.bounds().size()), "the function");
  for (const uint64_t slot : slots_) {
    const auto distance = static_cast<uint32_t>(slot - start - 4);
    for (uint32_t at = 0; code.holds(at, 4); ++at) {
      if (code.u32(at) == distance - at && is_later(order.around(start + at)))
        last = order.around(start + at);
    }
  }
  // From the last on, so that few callees need a look.
  std::unordered_map<uint64_t, const BlockOrder::Block*> last_calls;
  for (const BlockOrder::Call& call : order.calls()) {
    const BlockOrder::Block* block = order.around(call.address);
    if (!is_later(block)) continue;
    const BlockOrder::Block*& known = last_calls[call.target];
    if (known == nullptr || block->rank > known->rank) known = block;
  }
  std::vector<std::pair<uint32_t, uint64_t>> ranked;
  ranked.reserve(last_calls.size());
  for (const auto& [target, block] : last_calls) ranked.emplace_back(block->rank, target);
  std::ranges::sort(ranked, std::greater());
  const auto found =
      std::ranges::find_if(ranked, [&](const auto& each) { return may_import(each.second, 0); });
  return found != ranked.end() ? last_calls[found->second] : last;
}

}  // namespace hostfit::isa
