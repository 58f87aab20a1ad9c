#include "isa/walking/process_walk.h"

namespace hostfit::isa {

// Code that was built for a newer CPU throughout shows it within a few instructions of an entry point, so on
// a current CPU, where little else can go wrong, a walk that costs a fraction of reading the files will do.
WalkBudget quick_walk(size_t file_count) {
  constexpr uint64_t kForAllFiles = 30'000;
  return {.least = kForAllFiles / std::max<size_t>(file_count, 1),
          .bytes_per_instruction = 2000,
          .most = 100'000};
}

bool crashes(const Sighting& sighting) {
  return sighting.is_certain && !features()[sighting.feature].silent && !sighting.trail.empty();
}

ProcessWalk walk_process(const CodeLoads& code, const LoadWalk::Setting& setting, WalkExtent extent,
                         const Session& session) {
  LoadWalk walk(setting);
  if (extent == WalkExtent::kSurvey) walk.walker().note_chosen_functions();
  // Most refusals have nothing to do with the CPU. One more process, on a CPU that has everything, shows that
  // for all loads, and follows the libraries that they share once.
  LoadWalk::Setting able = setting;
  able.processor.has = all_features(setting.processor.family);
  LoadWalk able_walk(able);

  ProcessWalk process;
  for (const CodeLoad& load : code.loads()) {
    throw_if_cancelled(session);
    LoadWalk::Loaded loaded = walk.load(load);
    WalkedLoad& walked = process.loads.emplace_back(WalkedLoad{std::move(loaded.sightings)});
    if (loaded.refusal && walk.walker().has_asked_the_cpu() && !able_walk.load(load).refusal) {
      walked.refusal = std::move(loaded.refusal);
      walked.demanded = features_demanded(load, setting);
    }
  }
  for (size_t index = 0; extent != WalkExtent::kLoading && index < code.loads().size(); ++index) {
    throw_if_cancelled(session);
    process.loads[index].used = walk.use(code.loads()[index]);
  }
  process.has_asked_the_cpu = walk.walker().has_asked_the_cpu();
  process.counts = walk.walker().counts();
  process.features_met = walk.walker().features_met();
  process.chosen_functions = walk.walker().chosen_functions();
  process.unread_files = walk.unread_files();
  return process;
}

}  // namespace hostfit::isa
