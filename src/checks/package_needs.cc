// Whether a package manager would accept each package, and whether Python would see a layer's folders.
#include <fmt/format.h>

#include "base/path.h"
#include "checks/built_in.h"
#include "checks/checks.h"

namespace hostfit {

Diagnostics check_declared_glibc(const Evidence& evidence) {
  const Deployment& deployment = evidence.deployment;
  const Input* most = nullptr;
  Strings refused;
  for (const InputPointer& input : deployment.artifact().inputs) {
    if (deployment.ignores_tags() || input->declared.least_glibc.empty()) continue;
    if (deployment.loader().libc == Libc::kGlibc && deployment.loader().at_least(input->declared.least_glibc))
      continue;
    refused.emplace_back(deployment.artifact().installation.is_conda_environment ? base_name(input->given)
                                                                                 : input->given);
    if (most == nullptr || VersionLess()(most->declared.least_glibc, input->declared.least_glibc))
      most = input.get();
  }
  if (most == nullptr) return {};
  const std::string& least = most->declared.least_glibc;
  // conda installs a lock unchecked, and solves by the channel's index, which may have been corrected.
  const bool is_accepted = deployment.artifact().is_solved(*most);
  return {{.rule = "package-refused",
           .severity = is_accepted ? Severity::kWarning : Severity::kError,
           .stage = is_accepted ? Stage::kRisk : Stage::kInstall,
           .message = fmt::format("{} declares that it needs glibc {}, and this target has {}", most->label(),
                                  least, deployment.loader().libc_name()),
           .files = refused,
           .fixes = {fix::other_build("use a build for " + deployment.loader().libc_name()),
                     newer_release(evidence, least).value_or(fix::UseLibc{Libc::kGlibc, least})},
           .concerns = {HostPart::kLibc}}};
}

Diagnostics check_layer_folders(const Evidence& evidence) {
  const Deployment& deployment = evidence.deployment;
  Diagnostics findings;
  for (const InputPointer& input : deployment.artifact().inputs) {
    Strings unused;
    bool has_own = false;
    for (const std::string& site : input->sites) {
      if (!deployment.is_on_path(*input, site)) unused.push_back(site);
      has_own |= python_of_site(site) && deployment.is_on_path(*input, site);
    }
    if (unused.empty() || has_own) continue;
    const std::string python = deployment.python()->interpreter.version.text();
    findings.push_back(
        {.rule = "site-unused",
         .message = fmt::format("its packages are in {}, where Python {} does not look",
                                list_in_words(unused), python),
         .files = {input->given},
         .fixes = {fix::other_build(fmt::format(
                       "install them with Python {0}, into python/lib/python{0}/site-packages", python)),
                   fix::UsePython{python_of_site(unused.front()).value()}},
         .concerns = {HostPart::kPython}});
  }
  return findings;
}

}  // namespace hostfit
