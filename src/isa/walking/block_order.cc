#include "isa/walking/block_order.h"

#include <llvm/ADT/SmallVector.h>

#include <array>
#include <bit>
#include <numeric>
#include <ranges>

#include "isa/scanning/descent.h"

namespace hostfit::isa {
namespace {

constexpr uint32_t kNoBlock = UINT32_MAX;

struct Node {
  std::array<uint32_t, 2> successors = {kNoBlock, kNoBlock};
  bool can_return = false;
  uint32_t component = kNoBlock;  // numbered from the last to the first
  uint32_t finished = 0;
  uint32_t entered = kNoBlock;
  uint32_t lowest = 0;
};

// Tarjan's algorithm without recursion. It also spreads `can_return` backwards.
void find_components(std::vector<Node>& nodes, uint32_t root) {
  llvm::SmallVector<std::pair<uint32_t, size_t>, 64> path = {{root, 0}};
  llvm::SmallVector<uint32_t, 64> unassigned;
  uint32_t clock = 0;
  uint32_t components = 0;
  while (!path.empty()) {
    const uint32_t index = path.back().first;
    const size_t edge = path.back().second++;
    Node& node = nodes[index];
    if (edge == 0) {
      node.entered = node.lowest = clock++;
      unassigned.push_back(index);
    }
    if (edge < node.successors.size()) {
      const uint32_t next = node.successors[edge];
      if (next != kNoBlock && nodes[next].entered == kNoBlock) path.emplace_back(next, 0);
      continue;
    }
    for (const uint32_t next : node.successors) {
      if (next == kNoBlock) continue;
      node.can_return |= nodes[next].can_return;
      if (nodes[next].component == kNoBlock) node.lowest = std::min(node.lowest, nodes[next].lowest);
    }
    node.finished = clock++;
    path.pop_back();
    if (node.lowest != node.entered) continue;
    for (; node.component == kNoBlock; unassigned.pop_back()) {
      nodes[unassigned.back()].component = components;
      nodes[unassigned.back()].can_return = node.can_return;
    }
    ++components;
  }
}

// An instruction that ends a block.
struct Ending {
  uint64_t address;
  uint64_t next;
  uint64_t target;
  Flow flow;
  bool is_direct;
};

}  // namespace

BlockOrder::BlockOrder(const CodeImage& image, uint64_t start) : bounds_(function_bounds(image, start)) {
  std::vector<Ending> endings;
  starts_.resize(bounds_.size() / 64 + 1);
  endings.reserve(2 * starts_.size());
  const auto add_start = [&](uint64_t address) {
    const uint64_t offset = address - bounds_.start;
    starts_.at(offset / 64).bits |= uint64_t{1} << offset % 64;
  };
  add_start(start);
  Descent descent(image);
  descent.begin(bounds_);
  descent.follow(start, [&](uint64_t address, const Instruction& instruction) {
    ++instruction_count_;
    const Form& form = *instruction.form;
    if (form.flow == Flow::kNext) return;
    if (form.has_target && !bounds_.holds(instruction.target))
      calls_.push_back({address, instruction.target});
    if (form.flow == Flow::kCall) return;
    endings.push_back({address, address + form.length, instruction.target, form.flow, form.has_target});
    has_computed_jump_ |= form.flow == Flow::kJump && !form.has_target;
    if (form.has_target && bounds_.holds(instruction.target)) add_start(instruction.target);
    if (form.flow == Flow::kBranch) add_start(address + form.length);
  });
  blocks_.reserve(2 * endings.size() + 1);
  list_blocks();
  std::vector<const Ending*> first_endings(blocks_.size());
  for (const Ending& ending : endings) {
    const Ending*& first = first_endings[around(ending.address) - blocks_.data()];
    if (first == nullptr || ending.address < first->address) first = &ending;
  }

  const auto index_of = [&](uint64_t address) {
    const Block* block = find(address);
    return block != nullptr ? static_cast<uint32_t>(block - blocks_.data()) : kNoBlock;
  };
  std::vector<Node> nodes(blocks_.size());
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    const Ending* ending = first_endings[index];
    Node& node = nodes[index];
    if (ending == nullptr) {
      if (index + 1 < nodes.size()) node.successors[0] = index + 1;
      continue;
    }
    if (ending->is_direct) node.successors[0] = index_of(ending->target);
    if (ending->flow == Flow::kBranch) node.successors[1] = index + 1;
    node.can_return =
        ending->flow == Flow::kReturn || (ending->flow == Flow::kJump && node.successors[0] == kNoBlock);
  }
  find_components(nodes, index_of(start));

  // By whether they can return, then by component, then the last to finish first. It is a counting sort.
  std::vector<uint32_t> by_finish(2 * nodes.size(), kNoBlock);
  std::vector<uint32_t> places(2 * nodes.size() + 3);
  const auto group_of = [&](const Node& node) {
    return node.component == kNoBlock
               ? 0
               : 1 + (node.can_return ? nodes.size() : 0) + (nodes.size() - 1 - node.component);
  };
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].component != kNoBlock) by_finish[nodes[index].finished] = index;
    ++places[group_of(nodes[index]) + 1];
    blocks_[index].loop = nodes[index].component;
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (uint32_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].component == kNoBlock) blocks_[index].rank = places[0]++;
  }
  for (const uint32_t index : std::views::reverse(by_finish)) {
    if (index != kNoBlock) blocks_[index].rank = places[group_of(nodes[index])]++;
  }
}

void BlockOrder::list_blocks() {
  uint64_t address = bounds_.start;
  for (Starts& starts : starts_) {
    starts.earlier = blocks_.size();
    for (uint64_t bits = starts.bits; bits != 0; bits &= bits - 1)
      blocks_.push_back({address + std::countr_zero(bits)});
    address += 64;
  }
}

const BlockOrder::Block* BlockOrder::find(uint64_t address) const {
  const Block* block = around(address);
  return block != nullptr && block->start == address ? block : nullptr;
}

const BlockOrder::Block* BlockOrder::around(uint64_t address) const {
  if (address < bounds_.start) return nullptr;
  const uint64_t offset = std::min(address - bounds_.start, bounds_.size());
  const Starts& starts = starts_[offset / 64];
  const size_t count = starts.earlier + std::popcount(starts.bits << (63 - offset % 64));
  return count != 0 ? &blocks_[count - 1] : nullptr;
}

uint64_t BlockOrder::end_of(const Block& block) const {
  return &block == &blocks_.back() ? bounds_.end : (&block + 1)->start;
}

}  // namespace hostfit::isa
