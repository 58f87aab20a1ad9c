#include "checks/built_in.h"

#include <fmt/format.h>

#include "base/path.h"
#include "target/core_libraries.h"
#include "target/releases.h"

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

// The doubt that hangs over every fault with the group's cause, if there is one.
std::string doubt_about(const FaultGroup& group) {
  const Fault& first = group.first();
  if (first.kind != Fault::Kind::kVersionMissing && first.kind != Fault::Kind::kSymbolMissing) return "";
  const Release& release = *group.deployment().target().release;
  const bool of_glibc = first.kind == Fault::Kind::kVersionMissing && first.version.starts_with("GLIBC_");
  for (const Attempt& attempt : group.evidence.simulation.attempts) {
    for (const Fault& fault : attempt.result.faults) {
      const bool same_cause = fault.kind == first.kind && (fault.provider.path == first.provider.path ||
                                                           (of_glibc && fault.version.starts_with("GLIBC_")));
      if (same_cause && doubt_about(release, fault).empty()) return "";
    }
  }
  return doubt_about(release, first);
}

}  // namespace

void explain_table_limits(const FaultGroup& group, Diagnostic& finding) {
  using enum Fault::Kind;
  if (!group.deployment().target().release) return;
  const Fault::Kind kind = group.first().kind;
  const Fix look = fix::in_request("check against a profile or an image of the real machine");
  if (kind == kLibraryUnseen || kind == kLibraryNotSupplied) {
    finding.cause = group.deployment().target().lists_all_libraries
                        ? "the image has it, and the built-in table does not list its symbols"
                        : "a built-in target knows only its core runtime";
    finding.fixes = {look};
    if (finding.installable && finding.installable->manager == fix::PackageManager::kApt &&
        !finding.installable->package.empty()) {
      finding.fixes.emplace_back(
          fix::in_request(fmt::format("check with its real files: --with {}", finding.installable->package)));
    }
    finding.searched.clear();
  } else if (kind == kModuleNotSupplied && group.first().detail.empty() &&
             !(*group.deployment().target().release->family)["modules"].empty() &&
             group.deployment().unmet_requirements().empty()) {
    finding.cause = "this runtime brings some packages of its own, which a built-in target does not show";
    finding.fixes = {look};
  } else if (std::string doubt = doubt_about(group); !doubt.empty()) {
    finding.severity = std::max(finding.severity, Severity::kUnknown);
    finding.cause = std::move(doubt);
    finding.loader_message.clear();
    finding.exception.clear();
    if (kind == kSymbolMissing) {
      finding.message =
          fmt::format("needs {} that hostfit cannot see", counted(finding.symbols.size(), "symbol"));
      finding.fixes.clear();
    }
    finding.fixes.insert(finding.fixes.begin(), look);
  }
}

std::optional<Fix> newer_release(const Evidence& evidence, const std::string& least_libc) {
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
    if (is_successor) return fix::UseRelease{std::string(release->name)};
  }
  return std::nullopt;
}

}  // namespace hostfit
