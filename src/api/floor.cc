// The pipeline of `floor`: the same check again, on lesser and lesser machines.
#include "api/floor.h"

#include "api/inside_image.h"
#include "api/pipeline.h"
#include "base/error.h"
#include "checks/start.h"
#include "render/publish.h"
#include "target/releases.h"

namespace hostfit {
namespace {

// The needs of a check come with its tree.
CheckRequest with_needs(CheckRequest request) {
  request.tree = true;
  return request;
}

const Architecture* architecture_to_try(const Artifact& artifact, const TargetOverrides& overrides) {
  Target overridden;
  apply_overrides(overrides, overridden);
  const Architecture* own =
      overridden.cpu ? find_architecture(overridden.cpu->architecture) : architecture_of(artifact);
  return own ? own : find_architecture("x86_64");
}

// All that an image holds shares its machine.
FloorQuestion question_of_image(const Target& image, const CheckRequest& request, Session& session) {
  const auto check = [request, each = target_check(request, session), &session](const Target& target) {
    Assessments results = check_image(target, request, each, session);
    for (Assessment& more : std::span(results).subspan(1)) merge_into(results.front(), std::move(more));
    return std::move(results.front());
  };
  return {.check = check, .system = image, .carries_system = true, .overrides = request.overrides};
}

// The installer must outlive it.
FloorQuestion question_of_files(const Artifact& artifact, Installer& installer, const CheckRequest& request,
                                Session& session) {
  const auto check = [artifact, &installer,
                      each = target_check(request, session, installer.script())](const Target& target) {
    return each(installer.install(artifact, target, {}), target);
  };
  return {.check = check,
          .architecture = architecture_to_try(artifact, request.overrides),
          .overrides = request.overrides};
}

// An error of the check is one of the input.
void answer_into(FloorReport& report, const std::string& input, Session& session,
                 const std::function<FloorQuestion()>& ask) {
  try {
    FoundFloor found = search_floor(ask(), session);
    auto published = publish({std::move(found.left)});
    for (Finding& finding : published.front().findings) {
      (finding.severity == Severity::kError ? found.floor.failures : found.floor.unknowns)
          .push_back(std::move(finding));
    }
    report.floor = std::move(found.floor);
  } catch (const Error& error) {
    report.errors.push_back({input, error.what()});
  }
}

}  // namespace

Floor add_system_floor(const InputPointer& input, Inspection& inspection, Session& session) {
  if (inspection.architectures.size() != 1 || inspection.libcs.size() > 1) return {};
  const Artifact artifact = group_inputs({input}).front();
  const TargetCheck check = target_check(with_needs({}), session);
  try {
    FoundFloor found = search_floor({.check = [&](const Target& target) { return check(artifact, target); },
                                     .architecture = architecture_to_try(artifact, {}),
                                     .parts = FloorQuestion::Parts::kSystem},
                                    session);
    inspection.oldest_releases = std::move(found.oldest_releases);
    return std::move(found.floor);
  } catch (const Error&) {  // what cannot be checked can still be inspected
    return {};
  }
}

std::optional<Diagnostic> fault_on_usual_cpu(const InputPointer& input, Session& session) {
  const Artifact artifact = group_inputs({input}).front();
  const Architecture* architecture = architecture_to_try(artifact, {});
  const TargetOverrides overrides{.cpu = architecture->name == "x86_64" ? "x86-64-v2" : "armv8-a"};
  for (const std::string& release : {std::string("debian:13"), release_names("alpine:*").back()}) {
    const auto target = find_targets({release}, overrides, session).front().open(architecture);
    for (Diagnostic& each :
         target ? target_check({}, session)(artifact, *target).diagnostics : Diagnostics()) {
      if (each.severity == Severity::kError && each.concerns.contains(HostPart::kCpu)) return std::move(each);
    }
  }
  return std::nullopt;
}

FoundFloor cpu_floor_of(const Target& image, Session& session) {
  FloorQuestion question = question_of_image(image, with_needs({}), session);
  question.parts = FloorQuestion::Parts::kCpu;
  return search_floor(std::move(question), session);
}

Verdict FloorReport::verdict() const {
  if (!floor || !errors.empty()) return Verdict::kError;
  if (!floor->failures.empty()) return Verdict::kFails;
  return floor->unknowns.empty() ? Verdict::kLoads : Verdict::kUnknown;
}

FloorReport find_floor(const CheckRequest& given) {
  const SessionCall call(given.session);
  Session& session = call.session();
  const CheckRequest request = with_needs(given);
  FloorReport report;
  if (is_about_an_image(request, session)) {
    const TargetSource image = image_source(request, session);
    answer_into(report, image.name, session,
                [&] { return question_of_image(image.open(nullptr).value(), request, session); });
    return report;
  }
  const auto named = targets_for(request.targets, request, session);
  if (named.empty() && !request.overrides.with.empty()) fail("--with needs a --target to install on");
  if (named.size() > 1) fail("give one target at most: the system on which the least hardware is sought");
  Installer installer(request.paths, install_options(request), session, report.errors);
  const std::vector<Artifact> artifacts = installer.artifacts_of(installer.inputs());
  if (artifacts.empty()) return report;
  if (artifacts.size() > 1)
    fail("these are {} builds, each with a floor of its own; give one", artifacts.size());
  answer_into(report, artifacts[0].inputs.front()->given, session, [&] {
    FloorQuestion question = question_of_files(artifacts[0], installer, request, session);
    if (!named.empty()) question.system = named.front().open(architecture_of(artifacts[0]));
    return question;
  });
  return report;
}

}  // namespace hostfit
