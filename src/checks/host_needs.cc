#include <fmt/format.h>

#include <set>

#include "base/path.h"
#include "checks/checks.h"

namespace hostfit {
namespace {

// By their paths. The process also holds the interpreter, and optional files that happen to load.
std::map<std::string, FactsPointer> mandatory_files(const Evidence& evidence) {
  std::map<std::string, FactsPointer> files;
  for (const LoadedFile& file : evidence.simulation.together) files[file.path] = file.facts;
  for (const bool is_mandatory : {false, true}) {
    for (const Attempt& attempt : evidence.simulation.attempts) {
      if (attempt.is_mandatory() != is_mandatory) continue;
      for (const LoadedFile& file : attempt.result.added) files.erase(file.path);
      for (const Resolution& edge : is_mandatory ? attempt.result.resolutions : std::vector<Resolution>())
        files[edge.path] = edge.path.empty() ? nullptr : evidence.deployment.files().object(edge.path);
    }
  }
  std::erase_if(files, [](const auto& file) { return !file.second || !file.second->is_elf(); });
  return files;
}

// An installer takes a wheel when any one of its tags fits.
void add_tags(const Deployment& deployment, HostNeeds& needs) {
  for (const InputPointer& input : deployment.artifact().inputs) {
    std::optional<PlatformTag> least;
    for (const WheelTag& tag : input->tags()) {
      const auto platform = tag.linux_platform();
      if (platform && (!least || VersionLess()(platform->least_version, least->least_version)))
        least = platform;
    }
    if (least && least->libc && !deployment.ignores_tags())
      needs.versions[least->libc == Libc::kMusl ? "musl" : "GLIBC"].raise_to(
          least->least_version, std::string(base_name(input->given)));
  }
}

}  // namespace

HostNeeds find_host_needs(const Evidence& evidence) {
  const Deployment& deployment = evidence.deployment;
  const auto files = mandatory_files(evidence);
  std::set<std::string, std::less<>> carried;
  for (const auto& [path, facts] : files) {
    if (deployment.is_under_test(path)) carried.insert({facts->soname, std::string(base_name(path))});
  }
  // A link may give a library another name than its own.
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const Resolution& edge : attempt.result.resolutions) {
      if (!edge.path.empty() && deployment.is_under_test(edge.path)) carried.emplace(base_name(edge.name));
    }
  }
  HostNeeds needs;
  for (const auto& [path, facts] : files) {
    const std::string file = deployment.path_display().show(normal_path(path));
    if (const auto& tag = facts->abi_tag;
        tag && (deployment.is_under_test(path) || deployment.target().release == nullptr))
      needs.versions["Linux"].raise_to(fmt::format("{}.{}.{}", (*tag)[1], (*tag)[2], (*tag)[3]), file);
    if (!deployment.is_under_test(path)) continue;
    for (const SymbolVersion& need : facts->version_needs) {
      const auto [family, number] = split_version_name(need.name);
      if (!need.weak && !number.empty() && !carried.contains(need.file))
        needs.versions[std::string(family)].raise_to(number, file);
    }
    for (const Dependency& dependency : facts->dependencies) {
      if (!carried.contains(base_name(dependency.name))) needs.libraries.try_emplace(dependency.name, file);
    }
  }
  // Those that Python code opens.
  for (const Attempt& attempt : evidence.simulation.attempts) {
    if (attempt.is_mandatory() && !has_text(attempt.path, "/") && has_text(attempt.path, ".so") &&
        !carried.contains(attempt.path))
      needs.libraries.try_emplace(attempt.path, deployment.path_display().show(attempt.source_line));
    for (const Fault& fault : attempt.result.faults) {
      if (attempt.is_mandatory() && fault.kind == Fault::Kind::kLibraryUnseen && !fault.name.empty())
        needs.libraries.try_emplace(fault.name,
                                    deployment.path_display().show(normal_path(fault.requester.path)));
    }
  }
  add_tags(deployment, needs);
  return needs;
}

}  // namespace hostfit
