#include "checks/built_in.h"

#include <fmt/format.h>

#include "base/path.h"
#include "target/core_libraries.h"

namespace hostfit {
namespace {

// Why the real release may not have this fault. Empty when it surely has.
std::string doubt_about(const Release& release, const Fault& fault) {
  const std::string_view library = base_name(fault.provider.path);
  if (!core_libraries(release).contains(std::string(library))) return "";
  if (fault.kind == Fault::Kind::kVersionMissing) {
    const std::string_view update = release.update_with(library, fault.version);
    if (update.empty()) return "";
    return fmt::format("an update adds {} to {}, as seen in {}", fault.version, library, update);
  }
  if (lists_symbols_of(release, fault.version)) return "";
  return fmt::format("the built-in table does not list the symbols of {}", fault.version);
}

// The doubt that hangs over every fault behind the finding, if there is one.
std::string doubt_about(const Evidence& evidence, const Finding& finding) {
  const bool of_version = finding.rule == "version-missing";
  std::vector<const Fault*> faults;
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const Fault& fault : attempt.result.faults) {
      if (fault.kind == (of_version ? Fault::Kind::kVersionMissing : Fault::Kind::kSymbolMissing))
        faults.push_back(&fault);
    }
  }
  const auto first = std::ranges::find(faults, finding.loader_message, &Fault::line);
  if (first == faults.end()) return "";
  const Release& release = *evidence.deployment.target().release;
  const bool one_is_certain = std::ranges::any_of(faults, [&](const Fault* fault) {
    const bool same_cause =
        fault->provider.path == (*first)->provider.path ||
        (of_version && fault->version.starts_with("GLIBC_") && (*first)->version.starts_with("GLIBC_"));
    return same_cause && doubt_about(release, *fault).empty();
  });
  return one_is_certain ? "" : doubt_about(release, **first);
}

}  // namespace

void check_table_limits(const Evidence& evidence, Findings& findings) {
  if (!evidence.deployment.target().release) return;
  const std::string look = "check against a profile or an image of the real machine";
  for (Finding& finding : findings) {
    if (finding.rule == "library-unseen") {
      finding.cause = "a built-in target knows only its core runtime";
      finding.fixes = {look};
      finding.searched.clear();
    } else if (finding.rule == "module-not-supplied" && evidence.deployment.unmet_requirements().empty()) {
      finding.cause = "this runtime brings some packages of its own, which a built-in target does not show";
      finding.fixes = {look};
    } else if (std::string doubt = doubt_about(evidence, finding); !doubt.empty()) {
      finding.severity = std::max(finding.severity, Severity::kUnknown);
      finding.cause = std::move(doubt);
      finding.loader_message.clear();
      finding.exception.clear();
      if (finding.rule != "version-missing") {
        finding.message =
            fmt::format("needs {} that hostfit cannot see", counted(finding.symbols.size(), "symbol"));
        finding.fixes.clear();
      }
      finding.fixes.insert(finding.fixes.begin(), look);
    }
  }
}

std::string newer_release_fix(const Evidence& evidence, const std::string& least_libc) {
  const Deployment& deployment = evidence.deployment;
  const LoaderConfig& loader = deployment.loader();
  RuntimeNeeds needs{loader.architecture, loader.libc, least_libc};
  for (const Attempt& attempt : evidence.simulation.attempts) {
    for (const Fault& fault : attempt.result.faults) {
      if (fault.kind == Fault::Kind::kVersionMissing) add_once(needs.versions, fault.version);
    }
  }
  const Release* own = deployment.target().release;
  for (const Release* release : oldest_releases(needs)) {
    const bool is_successor = own ? release->family == own->family && release > own
                                  : (*release->family)["id"] == deployment.system().id &&
                                        VersionLess()(deployment.system().version, release->number());
    if (is_successor) return fmt::format("deploy on {} or newer", release->name);
  }
  return "";
}

Strings oldest_release_names(const Inspection& inspection, const Input& input) {
  if (inspection.architectures.size() != 1 || inspection.libcs.size() > 1) return {};
  RuntimeNeeds needs{find_architecture(inspection.architectures.front())};
  if (!inspection.libcs.empty()) needs.libc = inspection.libcs.front() == "musl" ? Libc::kMusl : Libc::kGlibc;
  for (const VersionFamily& family : inspection.version_families) {
    for (const VersionNeed& need : family.versions) needs.versions.push_back(need.name);
  }
  // An installer takes a wheel when any one of its tags fits.
  std::optional<PlatformTag> least;
  for (const std::string& tag : inspection.tags) {
    const auto platform = WheelTag{.platform = tag.substr(tag.rfind('-') + 1)}.linux_platform();
    if (platform && (!least || VersionLess()(platform->least_version, least->least_version)))
      least = platform;
  }
  if (least && least->libc) {
    needs.libc = least->libc;
    needs.least_libc = least->least_version;
  }
  if (std::ranges::any_of(input.native_files(),
                          [](const NativeFile& file) { return file.facts->has_relr; })) {
    const std::string knows_relr = needs.libc == Libc::kMusl ? "1.2.4" : "2.36";
    needs.least_libc = std::max(needs.least_libc, knows_relr, VersionLess());
  }
  Strings names;
  for (const Release* release : oldest_releases(needs)) {
    if (!release->has_role("runtime")) names.emplace_back(release->name);
  }
  return names;
}

}  // namespace hostfit
