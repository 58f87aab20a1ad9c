#pragma once

#include <map>
#include <optional>

#include "imports/code_loads.h"
#include "isa/walker.h"

namespace hostfit {

// How many instructions a walk may follow for one file.
struct WalkBudget {
  uint64_t least = 0;
  uint64_t bytes_per_instruction = 1;  // a larger file gets more
  uint64_t most = 0;

  uint64_t of(const isa::CodeImage& image) const {
    return std::min(most, least + image.bytes().size() / bytes_per_instruction);
  }
};

// One process on one CPU, through which loads are followed in turn: IFUNC resolvers, constructors, and then
// a module's initialisation or a program's entry.
class LoadWalk {
 public:
  struct Setting {
    isa::Processor processor;
    WalkBudget budget;
    std::function<bool(const std::string&)> is_set;  // in the environment
  };
  struct Loaded {
    std::vector<isa::Sighting> sightings;
    // The load does not come through. Whether the CPU is the reason, this does not tell.
    std::optional<isa::Outcome> refusal;
  };
  // What is reached from a function that a user can call.
  struct Used {
    isa::Sighting sighting;
    std::optional<uint64_t> export_address;  // unless that function is in a method table
    std::string_view export_name;
  };

  explicit LoadWalk(const Setting& setting)
      : budget_(setting.budget), walker_(setting.processor, setting.is_set) {}

  Loaded load(const CodeLoad& load);
  // Follows the methods and exports of a file that has been loaded.
  std::vector<Used> use(const CodeLoad& load);

  const isa::Walker& walker() const { return walker_; }
  // Files whose tables proved damaged on the way.
  const Strings& unread_files() const { return unread_files_; }

 private:
  std::optional<isa::Outcome> initialise(isa::Module& module, const CodeLoad& load);
  void choose_indirect_functions(isa::Module& module);
  std::optional<isa::Outcome> import_module(const isa::Module& module, uint64_t budget);

  WalkBudget budget_;
  isa::Walker walker_;
  std::map<const isa::CodeImage*, isa::Module*> modules_;
  std::map<const isa::CodeImage*, std::vector<uint64_t>> methods_;
  Strings unread_files_;
};

// The features, of those that the CPU lacks, without which a load refuses. None when it refuses with them
// too.
isa::FeatureSet features_demanded(const CodeLoad& load, LoadWalk::Setting setting);

}  // namespace hostfit
