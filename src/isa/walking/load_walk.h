#pragma once

#include <map>
#include <optional>

#include "isa/walking/startup_driver.h"

namespace hostfit::isa {

// How many instructions a walk may follow for one file.
struct WalkBudget {
  uint64_t least = 0;
  uint64_t bytes_per_instruction = 1;  // a larger file gets more
  uint64_t most = 0;
  bool is_shared = false;  // `least` is for all the files of a process

  uint64_t of(const CodeImage& image, uint64_t shares = 1) const {
    constexpr uint64_t kLeastShare = 300;
    const uint64_t own = is_shared ? std::max(kLeastShare, least / shares) : least;
    return std::min(most, own + image.bytes().size() / bytes_per_instruction);
  }
};

// One process on one CPU, through which loads are followed in turn: IFUNC resolvers, constructors, and then
// a module's initialisation or a program's entry.
class LoadWalk {
 public:
  struct Setting {
    Processor processor;
    WalkBudget budget;
    std::function<bool(const std::string&)> is_set;  // in the environment
  };
  struct Loaded {
    std::vector<Sighting> sightings;
    // The load does not come through. Whether the CPU is the reason, this does not tell.
    std::optional<Outcome> refusal;
  };
  // What is reached from a function that a user can call.
  struct Used {
    Sighting sighting;
    std::optional<uint64_t> export_address;  // unless that function is in a method table
    std::string_view export_name;
  };

  explicit LoadWalk(const Setting& setting)
      : budget_(setting.budget), walker_(setting.processor, setting.is_set) {}

  Loaded load(const CodeLoad& load);
  // Follows the methods and exports of a file that has been loaded.
  std::vector<Used> use(const CodeLoad& load);

  const Walker& walker() const { return walker_; }
  Walker& walker() { return walker_; }
  // Files whose tables proved damaged on the way.
  const Strings& unread_files() const { return unread_files_; }

 private:
  // Each load gets less than the one before, since the walk cannot know how many follow.
  uint64_t budget_for(const CodeImage& image) const {
    return budget_.of(image, file_count_ * (methods_.size() + 1));
  }
  Outcome initialise(Module& module, const CodeLoad& load);
  void choose_indirect_functions(Module& module);

  WalkBudget budget_;
  Walker walker_;
  StartupDriver driver_{walker_};
  std::map<const CodeImage*, std::vector<uint64_t>> methods_;
  size_t file_count_ = 0;
  Strings unread_files_;
};

// The features, of those that the CPU lacks, without which a load refuses. None when it refuses with them
// too. `refuses` is given all that a CPU has.
FeatureSet features_demanded(const Processor& processor,
                             const std::function<bool(const FeatureSet&)>& refuses);

}  // namespace hostfit::isa
