#include "isa/walking/process_walk.h"

namespace hostfit::isa {

bool crashes(const Sighting& sighting) {
  return sighting.is_certain && !features()[sighting.feature].silent && !sighting.trail.empty();
}

FeatureSet WalkedLoad::fatal_features() const {
  FeatureSet fatal = demanded;
  for (const Sighting& sighting : sightings) {
    if (crashes(sighting)) fatal.set(sighting.feature);
  }
  return fatal;
}

ProcessWalker::ProcessWalker(const LoadWalk::Setting& setting, WalkExtent extent)
    : setting_(setting), extent_(extent), walk_(setting) {
  if (extent == WalkExtent::kSurvey) walk_.walker().note_chosen_functions();
}

void ProcessWalker::add(const CodeLoad& load) {
  const auto able_cpu_refuses = [&] {
    LoadWalk::Setting able = setting_;
    able.processor.has = all_features(able.processor.family);
    return (able_walk_ ? *able_walk_ : able_walk_.emplace(able)).load(load).refusal.has_value();
  };
  loads_.push_back(load);
  LoadWalk::Loaded loaded = walk_.load(load);
  WalkedLoad& walked = process_.loads.emplace_back(WalkedLoad{std::move(loaded.sightings)});
  if (!loaded.refusal) return;
  if (walk_.walker().has_asked_the_cpu() && !able_cpu_refuses()) {
    walked.refusal = std::move(loaded.refusal);
    walked.demanded = features_demanded(setting_.processor, [&](const FeatureSet& has) {
      LoadWalk::Setting other = setting_;
      other.processor.has = has;
      return LoadWalk(other).load(load).refusal.has_value();
    });
  } else if (loaded.refusal->is_proved && loaded.refusal->kind != Outcome::Kind::kReturns &&
             load.kind != CodeLoad::Kind::kProgram) {
    walked.death = std::move(loaded.refusal);
  }
}

bool ProcessWalker::has_begun(const CodeLoads& code) const {
  const auto is_same = [](const CodeLoad& a, const CodeLoad& b) {
    return a.kind == b.kind && a.scope == b.scope && a.init_order == b.init_order;
  };
  return process_.loads.size() == loads_.size() &&
         std::ranges::mismatch(loads_, code.loads(), is_same).in1 == loads_.end();
}

ProcessWalk ProcessWalker::finish(const CodeLoads& code, const Session& session) {
  while (loads_.size() < code.loads().size()) {
    throw_if_cancelled(session);
    add(code.loads()[loads_.size()]);
  }
  for (size_t index = 0; extent_ != WalkExtent::kLoading && index < code.loads().size(); ++index) {
    throw_if_cancelled(session);
    process_.loads[index].used = walk_.use(code.loads()[index]);
  }
  process_.has_asked_the_cpu = walk_.walker().has_asked_the_cpu();
  process_.counts = walk_.walker().counts();
  process_.features_met = walk_.walker().features_met();
  process_.chosen_functions = walk_.walker().chosen_functions();
  process_.unread_files = walk_.unread_files();
  return std::move(process_);
}

}  // namespace hostfit::isa
