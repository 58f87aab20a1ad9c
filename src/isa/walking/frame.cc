#include "isa/walking/frame.h"

namespace hostfit::isa {
namespace {

thread_local std::vector<std::unique_ptr<Path>> spare_paths;

KeptPath copy_of(const Path& path) {
  if (spare_paths.empty()) return KeptPath(new Path(path));
  KeptPath copy(spare_paths.back().release());
  spare_paths.pop_back();
  *copy = path;
  return copy;
}

}  // namespace

void PathRecycler::operator()(Path* path) const {
  constexpr size_t kMostSpare = 64;
  std::unique_ptr<Path> owned(path);
  if (spare_paths.size() < kMostSpare) spare_paths.push_back(std::move(owned));
}

void Path::merge(const Path& other) {
  is_guarded &= other.is_guarded;
  for (Slot slot = 0; slot < kRegisterCount; ++slot) slots[slot] = isa::merge(slots[slot], other.slots[slot]);
}

Frame::Loop& Frame::loop_at(uint64_t address) {
  constexpr size_t kMostLoops = 64;
  const auto found = std::ranges::find(loops_, address, &Loop::address);
  if (found != loops_.end()) return *found;
  if (loops_.size() == kMostLoops) loops_.erase(loops_.begin());
  return loops_.emplace_back(Loop{address});
}

bool Frame::allows_iteration(uint64_t address, size_t most) { return ++loop_at(address).iterations <= most; }

Frame::Place Frame::place_of(uint64_t address) const {
  for (size_t index = 0; index < regions_.size(); ++index) {
    if (const auto* block = regions_[index].order->find(address - regions_[index].base))
      return {index, block};
  }
  return {};
}

uint64_t Frame::end_of(const Place& place) const {
  return regions_[place.region].base + regions_[place.region].order->end_of(*place.block);
}

void Frame::note_fork() {
  ++forks_;
  is_widening_ = false;
}

bool Frame::admits(Path& path, const Place& from, const Place& to) {
  constexpr size_t kMostIterations = 256, kMostForkedIterations = 1, kWidenedIterations = 2;
  const bool goes_back = from.block != nullptr && from.region == to.region &&
                         from.block->loop == to.block->loop && to.block->rank <= from.block->rank;
  if (!goes_back) {
    // A loop that is entered afresh starts its count again.
    std::erase_if(loops_, [&](const Loop& loop) { return loop.address == path.address; });
    return true;
  }
  if (is_patient_ && has_one_path()) return true;
  Loop& loop = loop_at(path.address);
  const bool has_forked = std::exchange(loop.forks, forks_) != forks_;
  if (has_forked && loop.iterations != 0) ++loop.forked_iterations;
  if (++loop.iterations <= kMostIterations && loop.forked_iterations < kMostForkedIterations) return true;
  if (!loop.previous) {
    loop.previous = copy_of(path);
    return true;
  }

  // What changes between iterations becomes unknown, and with it the loop's test, so its exits are taken.
  if (loop.widened_iterations++ < kWidenedIterations) {
    for (Slot slot = 0; slot < kRegisterCount; ++slot) {
      const Value& last = loop.previous->slots[slot];
      if (path.slots[slot].bits != last.bits || path.slots[slot].known != last.known)
        path.slots[slot] = kTainted;
    }
    is_widening_ = true;
    return true;
  }
  has_endless_loop_ |= !has_forked && (!is_patient_ || loop.forked_iterations == 0);
  is_widening_ = false;
  return false;
}

void Frame::wait(const Path& path, const Place& place) {
  auto position = waiting_.end();
  while (position != waiting_.begin() && precedes((position - 1)->place, place)) --position;
  if (position != waiting_.begin() && (position - 1)->place.block == place.block) {
    (position - 1)->path->merge(path);
  } else {
    waiting_.insert(position, {place, copy_of(path)});
  }
}

bool Frame::resume(Path& path, Place& place) {
  if (waiting_.empty()) return false;
  path = *waiting_.back().path;
  place = waiting_.back().place;
  waiting_.pop_back();
  return true;
}

void Frame::finish(const Path& path) {
  if (returned_) {
    returned_->merge(path);
  } else {
    returned_ = path;
  }
}

}  // namespace hostfit::isa
