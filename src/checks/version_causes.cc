// Why a symbol version is missing.
#include <fmt/format.h>

#include "base/data.h"
#include "base/path.h"
#include "checks/built_in.h"
#include "checks/fault_group.h"

namespace hostfit {
namespace {

std::string highest_defined(const ObjectFacts& provider, std::string_view family) {
  std::string highest;
  for (const SymbolVersion& version : provider.version_definitions) {
    if (!version.base && split_version_name(version.name).first == family &&
        VersionLess()(highest, version.name))
      highest = version.name;
  }
  return highest;
}

void explain_old_glibc(const FaultGroup& group, const std::string& needed, Diagnostic& finding) {
  const LoaderConfig& config = group.loader();
  const std::string_view release = split_version_name(needed).second;
  finding.message = fmt::format("needs {}, and this target has {}", needed, config.libc_name());
  const bool is_for_conda =
      std::ranges::any_of(group.deployment().artifact().inputs, &Input::needs_conda_prefix);
  std::string image, builder;
  for (const auto& [glibc, name] :
       {std::pair("2.17", "manylinux2014"), {"2.28", "manylinux_2_28"}, {"2.34", "manylinux_2_34"}}) {
    if (!config.at_least(glibc)) continue;
    image = is_for_conda ? fmt::format(" (conda's sysroot {})", glibc) : fmt::format(" (the {} image)", name);
    builder = is_for_conda ? "" : name;
  }
  finding.fixes = {fix::Advice{.text = fmt::format("rebuild on {} or older{}", config.libc_name(), image),
                               .builder = builder},
                   release.empty() ? Fix(fix::on_target("deploy on a glibc that defines " + needed))
                                   : fix::UseLibc{Libc::kGlibc, std::string(release)}};
  finding.concerns.insert(HostPart::kLibc);
  if (auto newer = newer_release(group.evidence)) finding.fixes.back() = std::move(*newer);
}

}  // namespace

void explain_missing_version(const FaultGroup& group, Diagnostic& finding) {
  const Fault& first = group.first();
  // Fixing the highest one fixes the others of its family.
  std::string needed = first.version;
  for (const Fault* fault : group.faults) {
    const auto [family, number] = split_version_name(fault->version);
    const bool comparable = family == split_version_name(needed).first;
    if (comparable ? VersionLess()(needed, fault->version)
                   : !number.empty() && split_version_name(needed).second.empty()) {
      needed = fault->version;
    }
  }
  if (needed.starts_with("GLIBC_")) {
    explain_old_glibc(group, needed, finding);
    return;
  }

  const std::string_view library = base_name(first.provider.path);
  const std::string highest = highest_defined(*first.provider.facts, split_version_name(needed).first);
  finding.message = fmt::format("needs {}, and the {} found {}", needed, library,
                                highest.empty() ? "lacks it" : "stops at " + highest);
  if (explain_hidden_copy(group, finding)) return;

  const Table runtimes(data_file("gcc-runtimes.tsv"));
  if (const Table::Row* row = runtimes.find("version", needed)) {
    finding.cause = fmt::format("it was built with GCC {} or newer", (*row)["gcc"]);
    finding.fixes = {fix::rebuild("rebuild in a manylinux image, or link with -static-libstdc++"),
                     fix::UpgradeCppRuntime{std::string((*row)["gcc"]), searches_conda_prefix(group)}};
    if (auto release = newer_release(group.evidence)) finding.fixes.emplace_back(std::move(*release));
  } else {
    finding.fixes = {fix::UpgradeLibrary{std::string(library), needed},
                     fix::rebuild(fmt::format("rebuild against the target's {}", library))};
  }
}

}  // namespace hostfit
