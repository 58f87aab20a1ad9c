// The pipeline of `floor`: the same check again, on lesser and lesser machines.
#include "hostfit/floor.h"

#include "api/inside_image.h"
#include "api/pipeline.h"
#include "base/error.h"
#include "checks/start.h"
#include "floor/search.h"
#include "render/publish.h"

namespace hostfit {
namespace {

// With the input that it is about.
struct FloorError {
  std::vector<InputError> errors;
};

}  // namespace

Verdict FloorReport::verdict() const {
  if (!floor || !errors.empty()) return Verdict::kError;
  return !floor->failures.empty()  ? Verdict::kFails
         : floor->unknowns.empty() ? Verdict::kLoads
                                   : Verdict::kUnknown;
}

FloorReport find_floor(const CheckRequest& given) {
  const SessionCall call(given.session);
  Session& session = call.session();
  CheckRequest request = given;
  request.tree = true;
  FloorReport report;
  const bool is_image = is_about_an_image(request, session);
  const auto named = find_targets(is_image ? request.paths : request.targets, request.overrides, session);
  if (named.size() > 1) fail("give one target at most: the system on which the least hardware is sought");
  Installer installer(is_image ? Strings() : request.paths, install_options(request), session, report.errors);
  const TargetCheck check = target_check(request, session, installer.script());
  // It is opened once, since an image takes long to read.
  const std::optional<Target> system = named.empty() ? std::nullopt : named.front().open(nullptr);

  const FloorTrial trial = [&](const std::string& release, const TargetOverrides& overrides) {
    std::optional<Target> target = system;
    if (target) apply_overrides(overrides, *target);
    std::vector<InputError> errors;
    Assessments results =
        is_image
            ? check_image(*target, request, check, session)
            : check_installed(
                  installer, installer.inputs(),
                  target && target->release == nullptr
                      ? std::vector<TargetSource>{{target->name, [&](const Architecture*) { return target; }}}
                      : find_targets(release.empty() ? request.targets : Strings{release}, overrides,
                                     session),
                  check, {}, session, errors);
    if (!errors.empty() || results.empty()) throw FloorError{errors};
    if (results.size() > 1 && !is_image)
      fail("these are {} builds, each with a floor of its own; give one", results.size());
    for (Assessment& more : std::span(results).subspan(1)) merge_into(results.front(), std::move(more));
    return std::move(results.front());
  };
  try {
    auto [floor, left] = search_floor(trial, request.overrides, system.has_value(), is_image);
    auto published = publish({std::move(left)});
    for (Finding& finding : published.front().findings)
      (finding.severity == Severity::kError ? floor.failures : floor.unknowns).push_back(std::move(finding));
    report.floor = std::move(floor);
  } catch (const FloorError& error) {
    append_to(report.errors, error.errors);
  }
  return report;
}

}  // namespace hostfit
