#include "imports/side_effects.h"

#include <set>

#include "base/path.h"
#include "elf/startup_traits.h"

namespace hostfit {

SideEffects find_side_effects(const Deployment& deployment, const Simulation& simulation) {
  const bool has_numpy_2 = std::ranges::any_of(deployment.distributions(), [](const Distribution* each) {
    return each->key() == "numpy" && version_satisfies(each->version, ">=2");
  });
  SideEffects effects;
  std::set<const ObjectFacts*> seen;
  for (const Attempt& attempt : simulation.attempts) {
    if (attempt.result.failure()) continue;
    for (const LoadedFile& file : attempt.result.added) {
      // A profile keeps no code of a target's own libraries, and all kinds of target must answer alike.
      if (file.facts->is_program() || !seen.insert(file.facts.get()).second ||
          !deployment.is_under_test(file.path))
        continue;
      const Bytes bytes = deployment.files().read(file.path).value_or(Bytes());
      if (sets_fast_math(bytes.view())) effects.fast_math.push_back(normal_path(file.path));
      if (has_numpy_2 && !file.facts->python_modules.empty() && built_for_numpy_1(bytes.view())) {
        effects.built_for_numpy_1.push_back(file.path);
      }
    }
  }
  return effects;
}

}  // namespace hostfit
