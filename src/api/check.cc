// The pipeline of `check`: bytes → facts → a simulated load → findings.
#include "api/each_target.h"
#include "api/inside_image.h"
#include "api/pipeline.h"
#include "checks/checks.h"
#include "cpu/roles.h"
#include "hostfit/hostfit.h"
#include "imports/better_copies.h"
#include "inspect/hardware_coverage.h"

namespace hostfit {
namespace {

// What the checks on all targets have in common, and work out once.
struct SharedWork {
  explicit SharedWork(const CheckRequest& request)
      : imports{request.imports,
                std::make_shared<python::ImportMemo>(python::read_package_notes(request.package_notes))},
        scanner(request.jobs) {}

  ImportOptions imports;
  CudaScanner scanner;
  CpuMemo cpu;
};

Result check_on_target(const Artifact& artifact, const Target& target, const CheckRequest& request,
                       SharedWork& shared) {
  // Put the files onto the target, and choose its Python and loader.
  const Deployment deployment(artifact, target, request.ignore_tags);
  // Load them as their users would.
  Simulation simulation = is_for_this_platform(deployment) ? simulate(deployment, shared.imports)
                                                           : Simulation{.action = "import"};
  // Where a library was missing or too old, see whether a better one was at hand.
  find_better_copies(deployment, simulation);
  Evidence evidence{deployment, simulation};
  // Read what the files that did load do to their process.
  evidence.side_effects = find_side_effects(deployment, simulation);
  // Go on to the first use of a GPU.
  evidence.gpu = simulate_gpu_use(deployment, simulation, shared.scanner);
  // Follow the code that they run as they load, on the target's CPU.
  evidence.cpu = find_cpu_needs(deployment, simulation, request.jobs, shared.cpu);
  settle_cpu_roles(deployment, shared.imports, evidence.cpu, simulation);
  // Say what it all means.
  Result result = judge(evidence, request.tree);
  if (!request.imports.empty() && artifact.wheels().empty())
    result.subject = list_in_words(request.imports) + " in " + result.subject;
  return result;
}

TargetCheck target_check(const CheckRequest& request) {
  const auto shared = std::make_shared<SharedWork>(request);
  return [&request, shared](const Artifact& artifact, const Target& target) {
    return check_on_target(artifact, target, request, *shared);
  };
}

}  // namespace

void check_inputs(const std::vector<InputPointer>& inputs, const std::vector<TargetSource>& targets,
                  const CheckRequest& request, CheckReport& report) {
  check_on_each_target(group_inputs(inputs), targets, target_check(request), request.jobs, report);
  if (request.coverage) report.coverage = hardware_coverage(inputs);
}

CheckReport check(const CheckRequest& request) {
  if (is_about_an_image(request)) return check_inside_image(request, target_check(request));
  // Targets first: a typo there should not wait for a gigabyte to inflate.
  const auto targets =
      find_targets(request.targets.empty() ? Strings{"host"} : request.targets, request.overrides);

  CheckReport report;
  check_inputs(read_inputs(request.paths, request.jobs, report.errors), targets, request, report);
  return report;
}

}  // namespace hostfit
