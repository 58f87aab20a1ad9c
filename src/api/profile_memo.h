#pragma once

#include <vector>

#include "api/each_target.h"
#include "tree/recording_tree.h"

namespace hostfit {

// Spares checking one artifact again on each of a cluster's nodes. A result holds for another profile when
// that one has the same facts, and answers alike every question that the check asked of the files.
class ProfileMemo {
 public:
  Assessment check(const Artifact& artifact, const Target& target, const TargetCheck& compute);

 private:
  struct Known {
    Target target;
    std::shared_ptr<const RecordingTree> asked;
    Assessment result;
  };
  std::mutex lock_;
  std::vector<std::shared_ptr<const Known>> known_;
};

}  // namespace hostfit
