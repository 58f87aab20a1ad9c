// Modules that load, and were built for another NumPy or another kind of Python, or not for FIPS mode.
#include <fmt/format.h>

#include "base/path.h"
#include "checks/checks.h"

namespace hostfit {
namespace {

// It fails the check when a mandatory load is of one of its files. Gives that load, or null.
const Attempt* fail_if_mandatory(const Simulation& simulation, Stage stage, Diagnostic& finding) {
  finding.severity = Severity::kWarning;
  finding.stage = Stage::kFeatureUnavailable;
  for (const Attempt& attempt : simulation.attempts) {
    const auto is_its = [&](const LoadedFile& file) {
      return contains(finding.files, normal_path(file.path));
    };
    if (!attempt.is_mandatory() ||
        !(contains(finding.files, attempt.path) || std::ranges::any_of(attempt.result.added, is_its)))
      continue;
    finding.severity = Severity::kError;
    finding.stage = stage;
    finding.through = attempt.through;
    finding.through.push_back(ChainStep::file(attempt.path));
    return &attempt;
  }
  return nullptr;
}

}  // namespace

Diagnostics check_numpy_abi(const Evidence& evidence) {
  const std::vector<NumpyMismatch>& mismatches = evidence.side_effects.numpy_mismatches;
  if (mismatches.empty()) return {};
  Diagnostic finding{.rule = "numpy-abi"};
  // The installed NumPy is too new for all of them, or too old for all.
  std::string least;
  for (const NumpyMismatch& mismatch : mismatches) {
    finding.files.push_back(mismatch.path);
    least = std::max(least, mismatch.least_release, VersionLess());
  }
  const std::string_view name = base_name(mismatches.front().path);
  if (least.empty()) {
    finding.message = fmt::format("{} cannot use the NumPy 2 that is installed", name);
    finding.cause = "it was built for NumPy 1";
    finding.fixes = {fix::other_build("use a release built with NumPy 2"),
                     fix::InstallRequirement{"numpy", "<2"}};
  } else {
    finding.message = fmt::format("{} needs a newer NumPy than the one that is installed", name);
    finding.cause = fmt::format("it was built for the C API of NumPy {}", least);
    finding.fixes = {fix::InstallRequirement{"numpy", ">=" + least},
                     fix::rebuild("build it with a lower NPY_TARGET_VERSION")};
  }
  const Attempt* attempt = fail_if_mandatory(evidence.simulation, Stage::kImport, finding);
  const auto first = attempt != nullptr ? std::ranges::find(mismatches, attempt->path, &NumpyMismatch::path)
                                        : mismatches.begin();
  finding.exception = first->exception;
  finding.loader_message = first->line;
  return {finding};
}

Diagnostics check_free_threading(const Evidence& evidence) {
  const Strings& files = evidence.side_effects.gil_builds;
  if (files.empty()) return {};
  Diagnostic finding{
      .rule = "gil-build",
      .message = fmt::format("{} is built for a Python with the GIL, and this one is free-threaded",
                             base_name(files.front())),
      .cause = "objects are laid out differently there, and its file name does not keep it from being loaded",
      .files = files,
      .fixes = {fix::rebuild("rebuild it with the free-threaded Python"),
                fix::on_target("deploy with a Python that has the GIL")},
      .concerns = {HostPart::kPython}};
  fail_if_mandatory(evidence.simulation, Stage::kCrashAtImport, finding);
  return {finding};
}

Diagnostics check_fips(const Evidence& evidence) {
  const Strings& files = evidence.side_effects.fips_self_tests;
  if (files.empty()) return {};
  Diagnostic finding{
      .rule = "fips-self-test",
      .message = fmt::format("loading {} aborts the process, since this target is in FIPS mode",
                             base_name(files.front())),
      .cause =
          "it is a copy of OpenSSL that tests its own checksum as it starts, and the checksum did "
          "not come with it; it then prints \"FATAL FIPS SELFTEST FAILURE\"",
      .files = files,
      .fixes = {fix::other_build("use a release that does not bundle this OpenSSL"),
                fix::rebuild("build it against the target's own OpenSSL")}};
  if (fail_if_mandatory(evidence.simulation, Stage::kCrashAtImport, finding) != nullptr)
    finding.loader_message = "Aborted";
  return {finding};
}

}  // namespace hostfit
