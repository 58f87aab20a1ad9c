// Whether an installer would accept each wheel on the target.
#include <fmt/format.h>

#include "artifact/wheel_validity.h"
#include "base/path.h"
#include "checks/built_in.h"
#include "checks/checks.h"

namespace hostfit {
namespace {

std::string system_of(const WheelTag& tag) {
  if (const auto platform = tag.linux_platform()) {
    const std::string machine = platform->architecture ? platform->architecture->name : tag.platform;
    return platform->libc ? fmt::format("{} with {}", machine, name_of(*platform->libc)) : machine;
  }
  return tag.platform.starts_with("macosx") ? "macOS"
         : tag.platform.starts_with("win")  ? "Windows"
                                            : tag.platform;
}

bool is_for_platform(const Distribution& wheel, const LoaderConfig& config) {
  return wheel.tags.empty() || std::ranges::any_of(wheel.tags, [&](const WheelTag& tag) {
           return tag.fits(*config.architecture, config.libc, "9999");
         });
}

// These two fill in what is wrong with a tag, if anything.
std::optional<Diagnostic> judge_platform(const Distribution& wheel, const Evidence& evidence,
                                         Diagnostic finding) {
  const LoaderConfig& config = evidence.deployment.loader();
  const auto fits = [&](const WheelTag& tag) {
    return tag.fits(*config.architecture, config.libc, config.version);
  };
  if (wheel.tags.empty() || std::ranges::any_of(wheel.tags, fits)) return std::nullopt;
  finding.concerns = {HostPart::kLibc};
  const std::string here = fmt::format("{} with {}", config.architecture->name, name_of(config.libc));
  if (!is_for_platform(wheel, config)) {
    finding.message =
        fmt::format("{} is for {}, and this target is {}", wheel.label(), system_of(wheel.tags[0]), here);
    finding.fixes = {fix::other_build(fmt::format("use the {}_*_{} wheel",
                                                  config.libc == Libc::kMusl ? "musllinux" : "manylinux",
                                                  config.architecture->name))};
    return finding;
  }
  std::string least;
  for (const WheelTag& tag : wheel.tags) {
    const std::string version = tag.linux_platform().value_or(PlatformTag()).least_version;
    if (!version.empty() && (least.empty() || compare_versions(version, least) < 0)) least = version;
  }
  finding.message = fmt::format("the tag of {} asks for {} {}, and this target has {}", wheel.label(),
                                name_of(config.libc), least, config.version);
  finding.fixes = {fix::other_build(fmt::format("use a wheel tagged for {} or older", config.libc_name())),
                   fix::UseLibc{config.libc, least}};
  if (auto release = newer_release(evidence, least)) finding.fixes.back() = std::move(*release);
  return finding;
}

std::optional<Diagnostic> judge_python(const Distribution& wheel, const PythonChoice& python,
                                       Diagnostic finding) {
  const std::vector<PythonVersion> present =
      python.unfit.empty() ? std::vector{python.interpreter.version} : python.unfit;
  Strings names;
  bool tag_fits = false;
  for (const PythonVersion version : present) {
    const bool fits = wheel.has_tag_for(version);
    const std::string release = fmt::format("3.{}.{}", version.minor, python.patch);
    const bool is_other_patch =
        wheel.allows(version) && python.unfit.empty() && !version_satisfies(release, wheel.requires_python);
    if (fits && wheel.allows(version) && !is_other_patch) return std::nullopt;
    tag_fits |= fits;
    names.push_back(is_other_patch ? release : version.text());
  }
  const std::string wanted = tag_fits
                                 ? "requires Python " + wheel.requires_python
                                 : fmt::format("is tagged {}-{}", wheel.tags[0].python, wheel.tags[0].abi);
  finding.message =
      fmt::format("{} {}, and this target has Python {}", wheel.label(), wanted, list_in_words(names, 8));
  finding.fixes = {fix::other_build(fmt::format("use a wheel for Python {}", names.back()))};
  const auto named = wheel.tags.empty() ? std::nullopt : wheel.tags[0].named_python();
  if (named && !tag_fits) finding.fixes.emplace_back(fix::InstallPython{*named});
  if (tag_fits) {
    finding.rule = "python-unsupported";
    finding.loader_message.clear();
  }
  finding.concerns = {HostPart::kPython};
  return finding;
}

// uv resolves by the lower bound of Requires-Python alone, and no installer of locks looks at it again.
bool is_only_capped(const Distribution& wheel, const Deployment& deployment) {
  bool allows_older = false;
  for (int minor = 0; minor < deployment.python()->interpreter.version.minor; ++minor)
    allows_older |= wheel.allows({minor});
  return allows_older && contains(deployment.artifact().installation.locked, wheel.key());
}

}  // namespace

bool is_for_this_platform(const Deployment& deployment) {
  if (deployment.artifact().installation.is_refused) return false;
  return deployment.ignores_tags() ||
         std::ranges::all_of(deployment.artifact().wheels(), [&](const Distribution* wheel) {
           return is_for_platform(*wheel, deployment.loader());
         });
}

Diagnostics check_tags(const Evidence& evidence) {
  Diagnostics findings;
  const Deployment& deployment = evidence.deployment;
  if (deployment.ignores_tags() || !deployment.python()) return findings;

  for (const InputPointer& input : deployment.artifact().inputs) {
    const Distribution* wheel = input->to_install();
    if (wheel == nullptr) continue;
    if (auto fault = layout_fault(*input)) findings.push_back(std::move(*fault));
    const Diagnostic blank{
        .rule = "tag-unsupported",
        .stage = Stage::kInstall,
        .loader_message =
            fmt::format("ERROR: {} is not a supported wheel on this platform.", base_name(input->given)),
        .files = {input->given}};
    auto platform = judge_platform(*wheel, evidence, blank);
    auto python = judge_python(*wheel, *deployment.python(), blank);
    if (python && python->rule == "python-unsupported" && is_only_capped(*wheel, deployment)) {
      python->severity = Severity::kWarning;
      python->stage = Stage::kRisk;
    }
    // pip says it once.
    if (platform && python) python->loader_message.clear();
    if (platform) findings.push_back(std::move(*platform));
    if (python) findings.push_back(std::move(*python));
  }
  if (findings.empty() && !deployment.python()->unfit.empty()) {
    findings.push_back(
        {.rule = "tag-unsupported",
         .stage = Stage::kInstall,
         .message = "each wheel suits some Python on this target, but no Python suits them all",
         .fixes = {fix::other_build("use wheels that are built for one Python version")},
         .concerns = {HostPart::kPython}});
  }
  return findings;
}

}  // namespace hostfit
