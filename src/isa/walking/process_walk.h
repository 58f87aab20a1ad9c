// All the loads of one process, followed in turn on one CPU.
#pragma once

#include "base/session.h"
#include "isa/walking/load_walk.h"

namespace hostfit::isa {

constexpr WalkBudget kDeepWalk{.least = 1'000'000, .bytes_per_instruction = 50, .most = 6'000'000};
WalkBudget quick_walk(size_t file_count);

// Whether the CPU stops at the instruction, as against perhaps reaching it, or computing something else.
bool crashes(const Sighting& sighting);

struct WalkedLoad {
  std::vector<Sighting> sightings;
  std::optional<Outcome> refusal;  // that a CPU with more features would not meet
  FeatureSet demanded;             // by that refusal
  std::vector<LoadWalk::Used> used;

  // Whether this CPU keeps it from loading.
  bool is_stopped() const { return demanded.any() || std::ranges::any_of(sightings, crashes); }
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

ProcessWalk walk_process(const CodeLoads& code, const LoadWalk::Setting& setting, WalkExtent extent,
                         const Session& session);

}  // namespace hostfit::isa
