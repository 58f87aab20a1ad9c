#pragma once

#include <deque>
#include <mutex>

#include "deploy/deployment.h"
#include "isa/scanning/census.h"
#include "isa/walking/process_walk.h"

namespace hostfit {

// How the start-up code of a deployment is walked for its CPU.
struct CpuWalkSetting {
  isa::LoadWalk::Setting walk;
  bool has_cpu = false;
  bool is_deep = false;  // the CPU is old, so it is worth following far
};
// Nothing for an architecture whose code is not followed, or a CPU of another.
std::optional<CpuWalkSetting> cpu_walk_setting(const Deployment& deployment);
// What a target without a CPU is taken to have: x86-64-v2 or ARMv8.0, or its release's own baseline.
isa::FeatureSet assumed_features(const Target& target, isa::Family family);
// Of the files under test. The target's own libraries are left out.
isa::CodeLoads::Source code_source(const Deployment& deployment);

// On a current CPU: of the files that it costs little to count, or whose sample says that it is worth it.
std::map<const isa::CodeImage*, const isa::Census*> censuses_of(std::vector<const isa::CodeImage*> images,
                                                                const CpuWalkSetting& setting,
                                                                Session& session);

// That walk, begun while the imports are still being followed. It counts only if they end with these loads
// first.
class EarlyWalk {
 public:
  // The deployment must outlive it.
  EarlyWalk(const Deployment& deployment, const CpuWalkSetting& setting)
      : setting_(setting),
        source_(code_source(deployment)),
        code_(setting.walk.processor.family),
        walker_(std::make_unique<isa::ProcessWalker>(setting.walk, isa::WalkExtent::kLoadingAndUse)) {}

  const CpuWalkSetting& setting() const { return setting_; }
  // For the thread that follows the imports. Gives the files that are new.
  std::vector<const isa::CodeImage*> note_load(const LoadResult& result, bool as_module);
  // For any thread. Walks the loads that wait, unless another is at it. Gives the files that it has walked.
  std::vector<const isa::CodeImage*> advance();
  bool is_advancing() const { return is_advancing_; }
  // Null if it went another way.
  std::unique_ptr<isa::ProcessWalker> take_for(const isa::CodeLoads& code);

 private:
  std::optional<isa::CodeLoad> next_load();

  CpuWalkSetting setting_;
  isa::CodeLoads::Source source_;
  isa::CodeLoads code_;
  std::mutex queue_lock_;
  std::deque<isa::CodeLoad> waiting_;
  std::atomic<bool> is_advancing_ = false;
  std::mutex walker_lock_;  // for the rest
  std::set<const isa::CodeImage*> walked_;
  std::unique_ptr<isa::ProcessWalker> walker_;
};

}  // namespace hostfit
