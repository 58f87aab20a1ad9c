// Whether the Python that is to run is there, is the venv's own, and is within the user's reach.
#include <fmt/format.h>

#include <cerrno>

#include "base/path.h"
#include "checks/start.h"
#include "deploy/moved_library.h"

namespace hostfit {
namespace {

// Empty unless the user is shut out of it.
std::string obstacle_to_python(const Deployment& deployment) {
  if (!deployment.python() || deployment.python()->interpreter.is_assumed() ||
      deployment.files().user().is_root())
    return "";
  const Resolved found = deployment.files().resolve(deployment.python()->interpreter.path);
  return found.error == EACCES || !deployment.files().allows(found.entry, Access::kExecute) ? found.path : "";
}

// The venv that was given, where nobody has named another Python for it; or the one that a command uses.
std::optional<BrokenVenv> broken_venv_of(const Deployment& deployment) {
  const Target& target = deployment.target();
  if (!deployment.python()) return std::nullopt;
  if (has_text(target.python, "/"))
    return broken_interpreter(std::string(parent_path(parent_path(target.python))), deployment.files());
  if (!target.python.empty() || deployment.artifact().environment() == nullptr) return std::nullopt;
  return broken_interpreter(deployment.prefix(), deployment.files());
}

Diagnostic finding_for(const MovedLibrary& moved) {
  const std::string setting = moved.path_file.empty() ? "PYTHONHOME" : moved.path_file;
  Diagnostic finding{.rule = "module-missing",
                     .message = "this Python does not find its standard library",
                     .loader_message = "No module named 'encodings'",
                     .exception = "ModuleNotFoundError",
                     .cause = setting + " tells it where to look",
                     .fixes = {moved.path_file.empty() ? Fix(fix::SetVariable{"PYTHONHOME"})
                                                       : Fix(fix::on_target("remove " + setting))},
                     .is_met_first = true,
                     .about = {"encodings"}};
  if (moved.kind == MovedLibrary::Kind::kLost) return finding;
  return {.rule = "import-undecided",
          .severity = Severity::kUnknown,
          .message = "what this Python finds is not known",
          .cause = finding.cause + (moved.kind == MovedLibrary::Kind::kUnseen
                                        ? ", and the target does not show that place"
                                        : ", in a way that is not followed"),
          .fixes = finding.fixes,
          .about = {setting}};
}

}  // namespace

Diagnostic diagnostic_of(const BrokenVenv& venv) {
  const std::string prefix(parent_path(parent_path(venv.link)));
  Diagnostic finding{.rule = "venv-broken",
                     .files = {venv.link},
                     .concerns = {HostPart::kPython},
                     .is_met_first = true,
                     .about = {prefix}};
  if (venv.kind == BrokenVenv::Kind::kMoved) {
    finding.message = fmt::format("the scripts of {} name {}, which is not there", prefix, venv.destination);
    finding.loader_message = venv.link + ": cannot execute: required file not found";
    finding.cause = "the venv was made at another path, and its scripts keep that in their #! lines";
    finding.fixes = {fix::on_target(fmt::format("keep the venv at {}, or make it again where it is",
                                                parent_path(parent_path(venv.destination))))};
    return finding;
  }
  const std::string own = venv.made_for.text();
  if (venv.kind == BrokenVenv::Kind::kDangling) {
    finding.message = fmt::format("{} leads to {}, which is not there", venv.link, venv.destination);
    finding.loader_message = venv.link + ": No such file or directory";
    finding.cause = "a venv holds only a link to the Python that it was made from";
  } else {
    finding.message = fmt::format("the venv {} was made for Python {}, and its link now leads to {}", prefix,
                                  own, venv.found.text());
    finding.cause = fmt::format("{} is Python {}, which does not look in lib/python{}", venv.destination,
                                venv.found.text(), own);
  }
  finding.fixes = {
      fix::on_target("make the venv again on the target"),
      fix::on_target(fmt::format("put Python {} at {}", own, venv.destination)),
      fix::in_request(fmt::format("to judge only its packages, name a Python: --python {}", own))};
  return finding;
}

bool has_usable_python(const Deployment& deployment) {
  const auto moved = moved_library(deployment);
  return obstacle_to_python(deployment).empty() && (!moved || moved->kind == MovedLibrary::Kind::kUnseen);
}

Diagnostics check_interpreter(const Evidence& evidence) {
  const Deployment& deployment = evidence.deployment;
  if (const std::string obstacle = obstacle_to_python(deployment); !obstacle.empty()) {
    const std::string& path = deployment.python()->interpreter.path;
    Diagnostic finding{.loader_message = path + ": Permission denied", .files = {path}};
    explain_denial(path, obstacle, deployment.files().user(), deployment, finding);
    return {finding};
  }
  std::optional<BrokenVenv> venv = broken_venv_of(deployment);
  if (const auto moved = venv ? std::nullopt : moved_library(deployment)) return {finding_for(*moved)};
  const auto fails = [](const Attempt& attempt) {
    return attempt.is_mandatory() && attempt.result.failure();
  };
  // A program that needs nothing from the venv runs on any version.
  if (venv && deployment.program() && venv->kind == BrokenVenv::Kind::kOtherVersion &&
      std::ranges::none_of(evidence.simulation.attempts, fails))
    return {};
  if (!venv && evidence.simulation.is_survey && deployment.artifact().environment() != nullptr &&
      deployment.target().python.empty())
    venv = moved_script(deployment.prefix(), deployment.files());
  return venv ? Diagnostics{diagnostic_of(*venv)} : Diagnostics();
}

}  // namespace hostfit
