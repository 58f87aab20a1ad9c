// The pipeline of `gate`: audit, the policy's limits, a check on its targets, then severities and waivers.
#include "hostfit/gate.h"

#include <fmt/chrono.h>

#include <ctime>

#include "api/pipeline.h"
#include "artifact/read_inputs.h"
#include "base/error.h"
#include "inspect/hardware_coverage.h"
#include "policy/judgement.h"
#include "render/publish.h"

namespace hostfit {
namespace {

// Throws the first error, for callers that cannot go on with a part.
std::vector<Inspection> inspect_whole(const Strings& paths, Session& session) {
  InspectReport report = inspect_paths(paths, session);
  if (!report.errors.empty()) fail("{}: {}", report.errors[0].path, report.errors[0].message);
  return std::move(report.inspections);
}

std::vector<Needs> read_baseline(const std::string& path, Session& session) {
  std::vector<Needs> baseline;
  if (path.empty()) return baseline;
  try {
    if (path.ends_with(".json")) return needs_in_json(Bytes::of_file(path).view());
    for (const Inspection& inspection : inspect_whole({path}, session))
      baseline.push_back(needs_of(inspection));
  } catch (const Error& error) {
    fail("baseline {}{}", path.ends_with(".json") ? path + ": " : "", error.what());
  }
  return baseline;
}

// Two entries may differ in their overrides alone, so those become part of the name.
std::vector<TargetSource> policy_targets(const Policy& policy, const Fetcher& fetcher) {
  std::vector<TargetSource> sources;
  for (const auto& [name, overrides] : policy.targets) {
    Strings extras = {overrides.cpu,
                      join(overrides.gpus, ", "),
                      overrides.driver.empty() ? "" : "driver " + overrides.driver,
                      overrides.python.empty() ? "" : "Python " + overrides.python,
                      join(overrides.environment, ", "),
                      overrides.user.empty() ? "" : "user " + overrides.user,
                      overrides.with.empty() ? "" : "with " + join(overrides.with, " "),
                      overrides.is_read_only ? "read-only" : "",
                      overrides.page_size ? fmt::format("{} KiB pages", *overrides.page_size / 1024) : ""};
    std::erase(extras, "");
    const std::string suffix = extras.empty() ? "" : " (" + join(extras, ", ") + ")";
    for (TargetSource& source : find_targets({name}, overrides, fetcher)) {
      source.open = [open = std::move(source.open), suffix,
                     allowed =
                         policy.allowed_libraries.value_or(Strings())](const Architecture* architecture) {
        auto target = open(architecture);
        if (!target) return target;
        target->name += suffix;
        // A table cannot show the libraries that the policy says will be there.
        if (target->kind == Target::Kind::kBuiltIn && !allowed.empty()) {
          target->supposed_libraries = allowed;
          target->assumptions.emplace_back("the policy's allowed libraries are installed");
        }
        return target;
      };
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

// What the policy's ceilings, allowed libraries, GPUs and baseline say of each input.
Assessments judge_inputs(const Policy& policy, const std::vector<InputPointer>& inputs,
                         const std::vector<Needs>& baseline, Session& session,
                         std::vector<InputError>& errors) {
  InspectReport inspected;
  inspect_inputs(inputs, session, inspected);
  errors.insert(errors.end(), inspected.errors.begin(), inspected.errors.end());
  return judge_limits(policy, inputs, inspected.inspections, baseline);
}

std::vector<InputPointer> with_dependencies(const std::vector<InputPointer>& released, const Policy& policy,
                                            Session& session, std::vector<InputError>& errors) {
  std::vector<InputPointer> inputs = released;
  for (InputPointer& dependency : read_inputs(policy.dependencies, session, errors)) {
    // `pip download` puts the wheel itself among its dependencies.
    const auto is_same_project = [&](const InputPointer& input) {
      return input->awaits_installer && dependency->awaits_installer &&
             input->to_install()->key() == dependency->to_install()->key();
    };
    if (std::ranges::none_of(released, is_same_project)) inputs.push_back(std::move(dependency));
  }
  return inputs;
}

CheckRequest check_request_of(const GateRequest& request) {
  return {.paths = request.paths,
          .find_links = request.find_links,
          .offline = request.offline,
          .extras = request.extras,
          .groups = request.groups,
          .installer = request.installer};
}

// `results` may hold the host's already.
void gate_files(const Policy& policy, const GateRequest& request, Session& session, Assessments& results,
                Judged& judged, CheckReport& report) {
  const auto append = [&](Assessments more) { std::ranges::move(more, std::back_inserter(results)); };
  const auto targets = policy_targets(policy, fetcher_for(check_request_of(request), session));
  const auto baseline = read_baseline(policy.baseline, session);
  Installer installer(request.paths, install_options(check_request_of(request)), session, report.errors);
  const auto& released = installer.inputs();
  judged.dependencies = declared_dependencies(released);

  // What the policy allows from outside is known to be supplied in some other way.
  Strings excluded = policy.allowed_libraries.value_or(Strings());
  excluded.insert(excluded.end(), policy.excluded.begin(), policy.excluded.end());
  append(audit_inputs(released, excluded, session, report.errors));
  if (policy.has_limits()) append(judge_inputs(policy, released, baseline, session, report.errors));
  name_alternatives_by_file(results);
  if (released.empty() && !installer.has_projects()) return;

  const auto inputs = with_dependencies(released, policy, session, report.errors);
  const CheckRequest options{.imports = policy.imports,
                             .package_notes = policy.package_notes,
                             .tree = request.tree,
                             .run = policy.run};
  append(match_alternatives(
      inputs,
      check_installed(installer, inputs, targets.empty() ? find_targets({"host"}, {}, session) : targets,
                      target_check(options, session, installer.script()), {}, session, report.errors)));
  if (request.coverage) report.coverage = hardware_coverage(inputs, session);
}

}  // namespace

CheckReport gate(const GateRequest& request) {
  if (request.paths.empty() && request.host.empty()) fail("give the files to gate, or --host T");
  const SessionCall call(request.session);
  Session& session = call.session();
  const Policy policy = read_policy(request.policy);
  CheckReport report{.command = "gate"};
  Assessments results;
  if (!request.host.empty()) {
    if (!policy.host) fail("{} has no [host] table", policy.path);
    for (const TargetSource& source : find_targets({request.host}, {}, session)) {
      if (const auto target = source.open(nullptr))
        results.push_back(judge_host(*policy.host, *target, session));
    }
  }
  Judged judged{.host = !results.empty()};
  if (!request.paths.empty()) gate_files(policy, request, session, results, judged, report);

  const std::string today = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)));
  judged.files = !request.paths.empty() && report.errors.empty();
  report.results = publish(apply_policy(policy, today, judged, std::move(results)));
  return report;
}

std::string initial_policy(const GateRequest& request) {
  if (request.paths.empty()) fail("give the wheels from which to write the policy");
  if (const std::string found = request.policy.empty() ? find_policy() : ""; !found.empty())
    fail("{} holds a policy already", found);
  const SessionCall call(request.session);
  Session& session = call.session();
  const CheckRequest trial = check_request_of(request);
  InspectReport inspected;
  Installer installer(request.paths, install_options(trial), session, inspected.errors);
  std::vector<Floor> floors;
  inspect_inputs(installer.inputs(), session, inspected, &floors);
  if (!inspected.errors.empty()) fail("{}: {}", inspected.errors[0].path, inspected.errors[0].message);
  if (inspected.inspections.empty()) return project_policy_text();
  std::string text = policy_text_for(inspected.inspections, floors);
  // A project says what its dependencies are, and they are installed.
  if (installer.has_projects()) return text;
  // What is imported differs by Python. The host may have a dependency that the next machine lacks.
  Strings targets = initial_targets(inspected.inspections);
  std::ranges::replace(targets, "host", "debian:13");
  const Assessments results =
      check_installed(installer, installer.inputs(), find_targets(targets, {}, session),
                      target_check(trial, session), {}, session, inspected.errors);
  return text + dependency_waivers_text(results, declared_dependencies(installer.inputs()));
}

}  // namespace hostfit
