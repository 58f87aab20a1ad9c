// The pipeline of `gate`: audit, the policy's limits, a check on its targets, then its severities and
// waivers.
#include "hostfit/gate.h"

#include <fmt/chrono.h>

#include <ctime>

#include "api/pipeline.h"
#include "base/error.h"
#include "policy/judgement.h"

namespace hostfit {
namespace {

// Throws the first error, for callers that cannot go on with a part.
std::vector<Inspection> inspect_whole(const Strings& paths, unsigned jobs) {
  InspectReport report = inspect({paths, jobs});
  if (!report.errors.empty()) fail("{}: {}", report.errors[0].path, report.errors[0].message);
  return std::move(report.inspections);
}

std::vector<Needs> read_baseline(const std::string& path, unsigned jobs) {
  std::vector<Needs> baseline;
  if (path.empty()) return baseline;
  try {
    if (path.ends_with(".json")) return needs_in_json(Bytes::of_file(path).view());
    for (const Inspection& inspection : inspect_whole({path}, jobs)) baseline.push_back(needs_of(inspection));
  } catch (const Error& error) {
    fail("baseline {}{}", path.ends_with(".json") ? path + ": " : "", error.what());
  }
  return baseline;
}

// Two entries may differ in their overrides alone, so those become part of the name.
std::vector<TargetSource> policy_targets(const Policy& policy) {
  std::vector<TargetSource> sources;
  for (const auto& [name, overrides] : policy.targets) {
    Strings extras = {overrides.cpu,
                      join(overrides.gpus, ", "),
                      overrides.driver.empty() ? "" : "driver " + overrides.driver,
                      overrides.python.empty() ? "" : "Python " + overrides.python,
                      join(overrides.environment, ", "),
                      overrides.page_size ? fmt::format("{} KiB pages", *overrides.page_size / 1024) : ""};
    std::erase(extras, "");
    const std::string suffix = extras.empty() ? "" : " (" + join(extras, ", ") + ")";
    for (TargetSource& source : find_targets({name}, overrides)) {
      source.open = [open = std::move(source.open), suffix](const Architecture* architecture) {
        auto target = open(architecture);
        if (target) target->name += suffix;
        return target;
      };
      sources.push_back(std::move(source));
    }
  }
  return sources;
}

void gate_files(const Policy& policy, const GateRequest& request, CheckReport& report) {
  const auto targets = policy_targets(policy);
  const auto baseline = read_baseline(policy.baseline, request.jobs);
  std::vector<InputPointer> inputs = read_inputs(request.paths, request.jobs, report.errors);

  // What the policy allows from outside is known to be supplied in some other way.
  Strings excluded = policy.allowed_libraries.value_or(Strings());
  excluded.insert(excluded.end(), policy.excluded.begin(), policy.excluded.end());
  audit_inputs(inputs, excluded, report);

  if (policy.has_limits()) {
    InspectReport inspected;
    inspect_inputs(inputs, inspected);
    report.errors.insert(report.errors.end(), inspected.errors.begin(), inspected.errors.end());
    for (const Inspection& inspection : inspected.inspections)
      report.results.push_back(judge_limits(policy, inspection, baseline));
    const auto has_code = [](const Inspection& inspection) { return !inspection.cuda.coverage.empty(); };
    if (!policy.gpus.empty() && !inspected.inspections.empty() &&
        std::ranges::none_of(inspected.inspections, has_code)) {
      report.results.back().findings.push_back(
          {.rule = "gpu-not-covered",
           .stage = Stage::kFirstGpuUse,
           .message = "the policy asks for GPUs, and there is no GPU code at all"});
    }
  }
  name_alternatives_by_file(report.results);
  if (inputs.empty()) return;

  // `pip download` puts the wheel itself among its dependencies.
  const size_t released = inputs.size();
  for (InputPointer& dependency : read_inputs(policy.dependencies, request.jobs, report.errors)) {
    const auto is_same_project = [&](const InputPointer& input) {
      return input->kind == Input::Kind::kWheel && dependency->kind == Input::Kind::kWheel &&
             input->distributions[0].key() == dependency->distributions[0].key();
    };
    if (std::ranges::none_of(std::span(inputs).first(released), is_same_project))
      inputs.push_back(std::move(dependency));
  }
  const std::vector<Result> before_checks = std::exchange(report.results, {});
  check_inputs(inputs, targets.empty() ? find_targets({"host"}, {}) : targets,
               {.imports = policy.imports,
                .package_notes = policy.package_notes,
                .tree = request.tree,
                .coverage = request.coverage,
                .jobs = request.jobs},
               report);
  match_alternatives(inputs, report.results);
  report.results.insert(report.results.begin(), before_checks.begin(), before_checks.end());
}

}  // namespace

CheckReport gate(const GateRequest& request) {
  if (request.paths.empty() && request.host.empty()) fail("give the files to gate, or --host T");
  const Policy policy = read_policy(request.policy);
  CheckReport report{.command = "gate"};
  if (!request.host.empty()) {
    if (!policy.host) fail("{} has no [host] table", policy.path);
    for (const TargetSource& source : find_targets({request.host}, {})) {
      if (const auto target = source.open(nullptr))
        report.results.push_back(judge_host(*policy.host, *target));
    }
  }
  if (!request.paths.empty()) gate_files(policy, request, report);
  const std::string today = fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)));
  apply_policy(policy, today, !request.paths.empty() && report.errors.empty(), report);
  return report;
}

std::string initial_policy(const GateRequest& request) {
  if (request.paths.empty()) fail("give the wheels from which to write the policy");
  if (const std::string found = request.policy.empty() ? find_policy() : ""; !found.empty())
    fail("{} holds a policy already", found);
  return policy_text_for(inspect_whole(request.paths, request.jobs));
}

}  // namespace hostfit
