#pragma once

#include <array>
#include <optional>
#include <vector>

#include "isa/decoding/instruction.h"
#include "isa/walking/block_order.h"

namespace hostfit::isa {

// One way through a function, or several that have met.
struct Path {
  uint64_t address = 0;
  bool is_guarded = false;  // it has passed a branch that may be a CPU test
  std::array<Value, kSlotCount> slots;

  void merge(const Path& other);
};

// A path is too large for the allocator's quick lists, and every fork needs one. So each thread keeps a few.
struct PathRecycler {
  void operator()(Path* path) const;
};
using KeptPath = std::unique_ptr<Path, PathRecycler>;

// The paths of one running function. A branch that cannot be decided makes two; they advance in the order of
// their blocks and merge where they meet. While there is only one, what it does is as certain as the call.
class Frame {
 public:
  // Where a path stands in the order. Code that a jump leaves the function for is a region of its own.
  struct Place {
    size_t region = 0;
    const BlockOrder::Block* block = nullptr;
  };

  // A patient frame widens no loop that is its only path, so the budget alone must bound it.
  explicit Frame(bool is_patient) : is_patient_(is_patient) {}

  // Until the first fork or long loop, a path needs no order.
  bool is_ordered() const { return !regions_.empty(); }
  bool has_one_path() const { return waiting_.empty() && !returned_ && !is_widening_; }

  // Counts a backward jump of a path without order. False when the loop has gone on for too long.
  bool allows_iteration(uint64_t address, size_t most);
  void add_region(const BlockOrder& order, uint64_t base) { regions_.push_back({&order, base}); }
  const BlockOrder& own_order() const { return *regions_.front().order; }
  size_t region_count() const { return regions_.size(); }
  // The block that starts at the address; its `block` is null when no region has one.
  Place place_of(uint64_t address) const;
  uint64_t end_of(const Place& place) const;

  void note_fork();
  // Whether a path that steps from one place to another should go on. It is widened or ended when it has been
  // round a loop often enough.
  bool admits(Path& path, const Place& from, const Place& to);
  // Whether a path at that place would run before all that wait.
  bool is_first(const Place& place) const {
    return waiting_.empty() || precedes(place, waiting_.back().place);
  }
  void wait(const Path& path, const Place& place);
  // Takes the first path that waits.
  bool resume(Path& path, Place& place);

  void finish(const Path& path);
  const std::optional<Path>& returned() const { return returned_; }
  // A loop was left before any way out of it had been seen.
  bool has_endless_loop() const { return has_endless_loop_; }

 private:
  struct Region {
    const BlockOrder* order;
    uint64_t base;
  };
  struct Waiting {
    Place place;
    KeptPath path;
  };
  struct Loop {
    uint64_t address = 0;
    size_t iterations = 0;
    size_t forked_iterations = 0;  // those in which a branch could not be decided
    size_t forks = 0;
    size_t widened_iterations = 0;
    KeptPath previous;
  };

  static bool precedes(const Place& a, const Place& b) {
    return a.region != b.region ? a.region > b.region : a.block->rank < b.block->rank;
  }
  Loop& loop_at(uint64_t address);

  bool is_patient_;
  std::vector<Region> regions_;
  std::vector<Waiting> waiting_;  // the first to run is last
  std::vector<Loop> loops_;
  std::optional<Path> returned_;
  size_t forks_ = 0;
  bool is_widening_ = false;
  bool has_endless_loop_ = false;
};

}  // namespace hostfit::isa
