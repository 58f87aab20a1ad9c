#include "inspect/oldest_releases.h"

#include "base/path.h"
#include "target/releases.h"

namespace hostfit {

Strings oldest_release_names(const Inspection& inspection, const Input& input) {
  if (inspection.architectures.size() != 1 || inspection.libcs.size() > 1) return {};
  RuntimeNeeds needs{find_architecture(inspection.architectures.front())};
  for (const NativeFile& file : input.native_files()) {
    if (const auto libc = file.facts->libc()) needs.libc = libc;
  }
  // What a conda prefix carries does not bind the machine.
  const auto is_in_prefix = [&](const std::string& library) {
    return input.environment &&
           input.main_mount().tree->entry(join_path(input.environment->prefix, "lib/" + library)).kind !=
               Entry::Kind::kAbsent;
  };
  for (const VersionFamily& family : inspection.version_families) {
    for (const VersionNeed& need : family.versions) {
      if (!std::ranges::all_of(need.libraries, is_in_prefix)) needs.versions.push_back(need.name);
    }
  }
  // An installer takes a wheel when any one of its tags fits.
  std::optional<PlatformTag> least;
  for (const WheelTag& tag : input.tags()) {
    const auto platform = tag.linux_platform();
    if (platform && (!least || VersionLess()(platform->least_version, least->least_version)))
      least = platform;
  }
  if (least && least->libc) {
    needs.libc = least->libc;
    needs.least_libc = least->least_version;
  }
  if (std::ranges::any_of(input.main_native_files(),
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
