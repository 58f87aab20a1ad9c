// The fewest changes to a Dockerfile, and to the files beside it, with which its image starts.
#pragma once

#include "patching/draft.h"
#include "remedy/planner.h"

namespace hostfit::patching {

struct Judged {
  Target image;
  Assessments results;
};
// Throws Error.
using Judge = std::function<Judged(builder::Recipe)>;

struct DockerfilePlan {
  Draft draft;
  Assessments results;              // after its cures, with the lines of the file as it is
  std::vector<PlannedStep> advice;  // for what is left
  bool is_supposed = false;         // it installs packages whose files were not seen
};

DockerfilePlan plan_cures(builder::Recipe recipe, const Judge& judge);

}  // namespace hostfit::patching
