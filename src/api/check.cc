// The pipeline of `check`: a project → bytes → facts → a deployment → a simulated import → diagnostics →
// words.
#include "api/each_target.h"
#include "api/inside_image.h"
#include "api/pipeline.h"
#include "api/script.h"
#include "api/start.h"
#include "base/path.h"
#include "builder/build.h"
#include "checks/start.h"
#include "hostfit/hostfit.h"
#include "imports/head_start.h"
#include "inspect/hardware_coverage.h"
#include "install/project_files.h"
#include "render/publish.h"

namespace hostfit {
namespace {

Assessment check_on_target(const Artifact& artifact, const Target& target, const CheckRequest& request,
                           const ImportOptions& options, Session& session) {
  if (artifact.needs_python()) get_head_start(target, session);
  // Put the files onto the target, and choose its Python and loader.
  const Deployment deployment(artifact, target, request.ignore_tags, session);
  // Load them as their users would, and decide which of them matter.
  const Simulation simulation = is_for_this_platform(deployment) && has_usable_python(deployment)
                                    ? simulate(deployment, options)
                                    : Simulation();
  const Evidence evidence{
      deployment,
      simulation,
      // Read what the files that did load do to their process.
      find_side_effects(deployment, simulation),
      // Go on to the first use of a GPU.
      simulate_gpu_use(deployment, simulation),
      // Work out what their code needs of the CPU.
      find_cpu_needs(simulation, session),
  };
  // Say what it all means.
  return assess(evidence, request.tree);
}

// With what was asked of it.
std::string subject_asked_about(const Artifact& artifact, const CheckRequest& request) {
  if (!request.script.empty())
    return artifact.subject == request.script ? request.script : request.script + " with " + artifact.subject;
  if (request.imports.empty() || !artifact.wheels().empty()) return artifact.subject;
  return list_in_words(request.imports) + " in " + artifact.subject;
}

}  // namespace

TargetCheck target_check(const CheckRequest& request, Session& session, const std::string& given_script) {
  const InputPointer script =
      read_script(request.script.empty() ? given_script : request.script, request.script.empty(), session);
  return [request, script, &session,
          notes = python::read_package_notes(request.package_notes, session.limits())](
             const Artifact& artifact, const Target& target) {
    const auto check_process = [&](const Artifact& files, const Target& there, const std::string& program) {
      Strings modules = request.imports;
      if (files.program || !request.script.empty()) modules.emplace_back(kMainModule);
      return check_on_target(files, there, request, {modules, notes, program}, session);
    };
    if ((!request.run.empty() && !artifact.is_judged_whole) || artifact.inputs.empty())
      return check_start(artifact, target, request.run, request.ignore_tags, check_process, session);
    Artifact whole = artifact;
    whole.subject = subject_asked_about(artifact, request);
    if (script) whole.inputs.push_back(script);
    return check_process(whole, target, "");
  };
}

InstallOptions install_options(const CheckRequest& request) {
  InstallOptions options{request.find_links, request.offline,   request.extras,
                         request.groups,     request.installer, request.targets};
  if (!request.script.empty()) options.untrusted.emplace_back(parent_path(request.script));
  if (const std::string& python = request.overrides.python; has_text(python, "/")) {
    // An environment's packages are checked with it, and the system's own Python is no input.
    const std::string prefix = join_path(parent_path(python), "..");
    if (is_installed_folder(prefix)) options.untrusted.push_back(prefix);
  }
  return options;
}

Assessments check_installed(Installer& installer, const std::vector<InputPointer>& inputs,
                            const std::vector<TargetSource>& targets, const TargetCheck& check,
                            const Pins& pins, Session& session, std::vector<InputError>& errors) {
  const auto install_and_check = [&](const Artifact& artifact, const Target& target) {
    if (target.build && !target.build->gives_image()) return builder::answer_without_image(target);
    Assessment result = check(installer.install(artifact, target, pins), target);
    if (target.build) builder::weigh_against_build(target, result);
    return result;
  };
  return check_on_each_target(installer.artifacts_of(inputs), targets, install_and_check, session, errors);
}

Assessments check_paths(const CheckRequest& request, Session& session, CheckReport& report) {
  if (is_about_an_image(request, session))
    return check_inside_image(request, target_check(request, session), session, report.errors);
  // Targets first: a typo there should not wait for a gigabyte to inflate.
  const auto targets =
      targets_for(request.targets.empty() ? Strings{"host"} : request.targets, request, session);
  Installer installer(request.paths, install_options(request), session, report.errors);
  Assessments results =
      check_installed(installer, installer.inputs(), targets,
                      target_check(request, session, installer.script()), {}, session, report.errors);
  if (request.coverage) report.coverage = hardware_coverage(installer.inputs(), session);
  return results;
}

CheckReport check(const CheckRequest& request) {
  const SessionCall call(request.session);
  CheckReport report;
  report.results = publish(check_paths(request, call.session(), report));
  return report;
}

}  // namespace hostfit
