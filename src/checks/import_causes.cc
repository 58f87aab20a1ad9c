// Why an import fails or is undecided, when the loader has no part in it.
#include <fmt/format.h>

#include "base/path.h"
#include "checks/fault_group.h"

namespace hostfit {
namespace {

// The projects that are not installed, and that metadata shows to have the module. No name is guessed: it may
// be a stranger's.
Fixes sources_of(std::string_view module, const Deployment& deployment) {
  Fixes fixes;
  std::set<std::string> named;
  for (const Distribution* each : deployment.distributions()) named.insert(each->key());
  const auto offer = [&](const std::string& project, const std::string& specifier, const std::string& part) {
    if (brings_module(project, module) && named.insert(project).second)
      fixes.emplace_back(fix::InstallRequirement{project, specifier, false, part});
  };
  for (const auto& [project, part] : deployment.artifact().installation.left_out) offer(project, "", part);
  for (const Distribution* each : deployment.distributions()) {
    for (const Requirement& requirement : each->requirements) {
      const auto after = words(cut(requirement.marker, "extra").second, " =\"')");
      if (!after.empty() && requirement.url.empty())
        offer(requirement.name, requirement.specifier, fmt::format("{}[{}]", each->key(), after.front()));
    }
  }
  for (const std::string& project : known_sources_of(module)) offer(project, "", "");
  constexpr size_t kMostSources = 3;
  if (fixes.size() > kMostSources) fixes.resize(kMostSources);
  return fixes;
}

}  // namespace

void explain_missing_module(const FaultGroup& group, Diagnostic& finding) {
  const std::string& module = group.first().name;
  const std::string& line = group.attempt.source_line;
  finding.message = fmt::format("the module {} is not installed", module);
  if (line.empty() && !group.deployment().program()) {
    finding.fixes = sources_of(module, group.deployment());
    finding.fixes.emplace_back(
        fix::in_request("check the name, or add the wheel or folder that holds it to the paths checked"));
    return;
  }
  finding.cause = line.empty() ? "the command names it" : fmt::format("{} imports it", line);
  const auto is_its_file = [&](const std::string& path) {
    return replace_all(cut(path, ".").first, "/", ".") == module;
  };
  const Strings& lost = group.deployment().lost_extensions();
  if (const auto file = std::ranges::find_if(lost, is_its_file); file != lost.end()) {
    finding.cause += fmt::format("; {} was installed, and is gone", *file);
    finding.fixes = {fix::other_build("reinstall the package")};
    return;
  }
  const std::string_view package = cut(module, ".").first;
  for (const UnmetRequirement& unmet : group.deployment().unmet_requirements()) {
    if (unmet.is_absent && brings_module(unmet.requirement->name, package)) {
      finding.cause += fmt::format("; {} requires {}", unmet.wanted_by->label(), unmet.requirement->name);
      finding.fixes = {fix::InstallRequirement{unmet.requirement->name, unmet.requirement->specifier}};
      return;
    }
  }
  const Chain& through = group.attempt.through;
  const std::string_view importer = through.empty() ? package : cut(through.back().name, ".").first;
  if (package == module) {
    finding.fixes = sources_of(module, group.deployment());
    if (finding.fixes.empty()) finding.fixes = {fix::InstallModule{module}};
  } else if (importer == package) {
    finding.fixes = {fix::other_build("reinstall the package, or rebuild it with that module included")};
  } else {
    finding.fixes = {fix::other_build(fmt::format(
        "use a release of {} that has it, or one of {} that does without it", package, importer))};
  }
}

void explain_unsupplied_module(const FaultGroup& group, Diagnostic& finding) {
  Strings modules;
  for (const Fault* fault : group.faults) add_once(modules, cut(fault->name, ".").first);
  // A policy waives them one by one. What only optional code imports does not make the answer unknown.
  finding.about.clear();
  for (const Attempt& attempt : group.evidence.simulation.attempts) {
    if (!attempt.is_mandatory() && group.attempt.is_mandatory()) continue;
    for (const Fault& fault : attempt.result.faults) {
      if (fault.kind == group.first().kind) add_once(finding.about, cut(fault.name, ".").first);
    }
  }
  Strings projects = group.deployment().unsupplied_packages();
  for (const UnmetRequirement& unmet : group.deployment().unmet_requirements()) {
    if (unmet.may_come_later()) add_once(projects, unmet.requirement->name);
  }
  for (const PackageVerdict& unbuilt : group.deployment().artifact().installation.lacking)
    add_once(projects, unbuilt.name);
  if (!finding.through.empty()) finding.through.pop_back();
  finding.message = fmt::format("imports {}, which was not supplied", list_in_words(modules));
  if (const Fault& first = group.first(); !first.detail.empty()) {
    if (modules.size() == 1)
      finding.message = fmt::format("imports {}, which is not among what was installed", first.name);
    finding.cause = first.detail;
    finding.fixes = sources_of(cut(first.name, ".").first, group.deployment());
    finding.fixes.emplace_back(
        fix::in_request("give the wheel that holds it too, or declare it as a dependency"));
    return;
  }
  finding.cause = projects.empty() ? "part of sys.path could not be searched"
                                   : fmt::format("it declares a dependency on {}", list_in_words(projects));
  finding.fixes = {fix::in_request("add the dependencies to the paths checked"),
                   fix::in_request("check the installed environment")};
}

void explain_unsupplied_library(const FaultGroup& group, Diagnostic& finding) {
  Strings libraries;
  for (const Fault* fault : group.faults) add_once(libraries, base_name(fault->name));
  finding.loader_message.clear();
  finding.message = fmt::format("needs {}, which a dependency may bring", list_in_words(libraries));
  finding.cause = fmt::format("{} is declared, and was not supplied", group.first().detail);
  finding.fixes = {fix::in_request("add the dependencies to the paths checked"),
                   fix::in_request("check the installed environment")};
}

void explain_missing_function(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  finding.message =
      fmt::format("{} does not define {}", base_name(fault.provider.path), fault.symbols.front());
  finding.cause = fmt::format("{} looks it up through ctypes", group.attempt.source_line);
  finding.fixes = {fix::other_build("use the release of the library that the package was written for")};
}

void explain_missing_standard_module(const FaultGroup& group, Diagnostic& finding) {
  const std::string& module = group.first().name;
  finding.message = fmt::format("this Python lacks its own module {}", module);
  if (!value_in(group.deployment().target().environment, "PYTHONHOME").empty()) {
    finding.cause = "PYTHONHOME tells it where to look";
    finding.fixes = {fix::SetVariable{"PYTHONHOME"}};
    return;
  }
  finding.cause = "it was built without the library's headers, or the module is packaged apart";
  finding.fixes = {fix::on_target(fmt::format("install the distribution's package that holds {}", module)),
                   fix::on_target("build Python again with the library's -dev package installed")};
  finding.concerns.insert(HostPart::kPython);
}

void explain_raise(const FaultGroup& group, Diagnostic& finding) {
  const Fault& fault = group.first();
  const std::string line = group.attempt.source_line.empty() ? "the import" : group.attempt.source_line;
  finding.through = group.attempt.through;
  if (fault.effect == Fault::Effect::kDeath) {
    finding.message =
        fmt::format("the start-up code of {} ends the process", base_name(fault.requester.path));
    finding.through.push_back(ChainStep::file(normal_path(fault.requester.path)));
  } else if (fault.kind == Fault::Kind::kExits) {
    finding.message =
        fault.is_lack_of_name ? "the server gives up" : fmt::format("{} exits the process", line);
    if (fault.is_lack_of_name) {
      finding.fixes = {fix::on_target("correct the command, or what it names")};
      return;
    }
  } else {
    finding.message = fmt::format("{} raises {}", line, fault.name);
    if (!fault.line.empty()) finding.exception = fault.name;
  }
  for (const UnmetRequirement& unmet : group.deployment().unmet_requirements()) {
    if (unmet.supplied && unmet.wanted_by == group.deployment().owner_of(fault.requester.path))
      finding.fixes.emplace_back(
          fix::InstallRequirement{unmet.requirement->name, unmet.requirement->specifier});
  }
  finding.fixes.emplace_back(
      fix::other_build("use releases of it and its dependencies that suit each other and this target"));
  finding.concerns.insert(HostPart::kPython);
}

void explain_needed_settings(const FaultGroup& group, Diagnostic& finding) {
  finding.through = group.attempt.through;
  finding.message =
      fmt::format("{} stops the import, unless it is deployed with other variables or arguments",
                  group.attempt.source_line);
  finding.exception = finding.loader_message.empty() ? "" : group.first().name;
  finding.fixes = {fix::in_request("give the variables that it is deployed with: --env NAME=VALUE")};
}

void explain_undecided(const FaultGroup& group, Diagnostic& finding) {
  const std::string& line = group.attempt.source_line;
  finding.message = "the import could not be followed to its end";
  finding.cause = line.empty() ? group.first().detail : fmt::format("{}: {}", line, group.first().detail);
  if (group.attempt.fixes.empty())
    finding.fixes = {fix::in_request("say what the module loads in a package note (--package-note)")};
}

}  // namespace hostfit
