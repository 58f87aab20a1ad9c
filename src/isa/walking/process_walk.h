// All the loads of one process, followed in turn on one CPU.
#pragma once

#include "base/session.h"
#include "isa/walking/load_walk.h"

namespace hostfit::isa {

constexpr WalkBudget kDeepWalk{.least = 1'000'000, .bytes_per_instruction = 50, .most = 6'000'000};
// Code that was built for a newer CPU throughout shows it within a few instructions of an entry point, so on
// a current CPU, where little else can go wrong, a walk that costs a fraction of reading the files will do.
constexpr WalkBudget kQuickWalk{
    .least = 30'000, .bytes_per_instruction = 4000, .most = 40'000, .is_shared = true};

// Whether the CPU stops at the instruction, as against perhaps reaching it, or computing something else.
bool crashes(const Sighting& sighting);

struct WalkedLoad {
  std::vector<Sighting> sightings;
  std::optional<Outcome> refusal;  // that a CPU with more features would not meet
  FeatureSet demanded;             // by that refusal
  std::vector<LoadWalk::Used> used;
  std::optional<Outcome> death;  // an abort or exit that ends the load of a library or module on any CPU

  // Those for want of which this CPU keeps it from loading.
  FeatureSet fatal_features() const;
  bool is_stopped() const { return fatal_features().any(); }
};

struct ProcessWalk {
  std::vector<WalkedLoad> loads;  // one for each of the CodeLoads
  bool has_asked_the_cpu = false;
  WalkCounts counts;
  FeatureSet features_met;
  std::set<std::pair<const CodeImage*, uint64_t>>
      chosen_functions;  // only when the use is followed for a survey
  Strings unread_files;
};

enum class WalkExtent { kLoading, kLoadingAndUse, kSurvey };

// One thread at a time may use it.
class ProcessWalker {
 public:
  ProcessWalker(const LoadWalk::Setting& setting, WalkExtent extent);

  // Walks the next load, ahead of `finish`.
  void add(const CodeLoad& load);
  // Whether the loads so far are the first of these.
  bool has_begun(const CodeLoads& code) const;
  // Walks the rest of them.
  ProcessWalk finish(const CodeLoads& code, const Session& session);

 private:
  LoadWalk::Setting setting_;
  WalkExtent extent_;
  LoadWalk walk_;
  // Most refusals have nothing to do with the CPU. One more process, on a CPU that has everything, shows that
  // for all loads, and follows the libraries that they share once.
  std::optional<LoadWalk> able_walk_;
  std::vector<CodeLoad> loads_;
  ProcessWalk process_;
};

}  // namespace hostfit::isa
