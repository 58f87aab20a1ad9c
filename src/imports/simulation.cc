#include "imports/simulation.h"

#include "imports/better_copies.h"
#include "imports/compiled/lazy_calls.h"
#include "imports/process.h"
#include "imports/unbuilt_modules.h"

namespace hostfit {
namespace {

Observations start_of(const Deployment& deployment, const std::string& program) {
  return {.action = Action::kStart,
          .loads = {
              {.path = program,
               .result = Process::start_program(deployment, {program, deployment.files().object(program)})}}};
}

}  // namespace

Simulation simulate(const Deployment& deployment, const ImportOptions& options) {
  // Follow the Python code, and drive the loader.
  Observations observed = options.program.empty() ? load_entry_points(deployment, options)
                                                  : start_of(deployment, options.program);
  for (ObservedLoad& load : observed.loads) {
    suppose_libraries(deployment.target(), load.result);
    allow_for_installation(deployment, load.result);
    settle_lazy_calls_of_main(deployment, load.result);
  }
  // Follow the native code that the loaded files run.
  auto startup = walk_startup(deployment, observed.loads, observed.summaries.get());
  observed.summaries.reset();
  if (startup) add_deaths(*startup, observed.loads);
  // With all of that seen, decide what each load means for the verdict.
  const std::vector<Role> roles = decide_roles(deployment, observed.loads, startup.get());

  Simulation simulation{.action = observed.action,
                        .together = std::move(observed.together),
                        .startup = std::move(startup),
                        .assumptions = std::move(observed.assumptions)};
  simulation.written = std::move(observed.written);
  simulation.is_survey = options.modules.empty() && options.program.empty();
  simulation.attempts.reserve(roles.size());
  for (size_t index = 0; index < roles.size(); ++index) {
    // Where a library was missing or too old, see whether a better one was at hand.
    find_better_copies(deployment, observed.loads[index].result);
    simulation.attempts.push_back({std::move(observed.loads[index]), roles[index]});
  }
  return simulation;
}

}  // namespace hostfit
