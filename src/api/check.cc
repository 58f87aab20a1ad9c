// The pipeline of `check`: bytes → facts → a simulated load → findings.
#include "base/error.h"
#include "checks/checks.h"
#include "hostfit/hostfit.h"
#include "process/better_copies.h"

namespace hostfit {
namespace {

Result check_on_target(const Artifact& artifact, const Target& target, const CheckRequest& request) {
  // Put the files onto the target, and choose its Python and loader.
  const Deployment deployment(artifact, target, request.ignore_tags);
  // Load them as their users would.
  Simulation simulation =
      is_for_this_platform(deployment) ? simulate(deployment) : Simulation{.action = "import"};
  // Where a library was missing or too old, see whether a better one was at hand.
  find_better_copies(deployment, simulation);
  Evidence evidence{deployment, simulation};
  // Read what the files that did load do to their process.
  evidence.side_effects = find_side_effects(deployment, simulation);
  // Say what it all means.
  return judge(evidence, request.tree);
}

}  // namespace

CheckReport check(const CheckRequest& request) {
  // Targets first: a typo there should not wait for a gigabyte to inflate.
  std::vector<Target> targets;
  for (const std::string& name : request.targets.empty() ? Strings{"host"} : request.targets) {
    targets.push_back(open_target(name, request.overrides));
  }

  CheckReport report;
  for (const Artifact& artifact : group_inputs(read_inputs(request.paths, request.jobs, report.errors))) {
    for (const Target& target : targets) {
      try {
        report.results.push_back(check_on_target(artifact, target, request));
      } catch (const Error& error) {
        report.errors.push_back({artifact.inputs.front()->given, error.what()});
      }
    }
  }
  return report;
}

}  // namespace hostfit
