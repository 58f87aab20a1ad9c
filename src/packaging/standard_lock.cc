// pylock.toml, after PEP 751.
#include <array>
#include <set>

#include "base/error.h"
#include "packaging/lock_readers.h"

namespace hostfit {
namespace {

// A path goes before a URL.
std::string place_of_file(TomlView entry) { return text_at(entry["path"] ? entry["path"] : entry["url"]); }

LockedPackage standard_package(TomlView entry, const std::string& folder) {
  LockedPackage package = named_package(entry);
  package.requires_python = text_at(entry["requires-python"]);
  package.indexes = texts_at(entry["index"]);
  const std::array kinds = {entry["vcs"], entry["directory"], entry["archive"],
                            entry["wheels"] ? entry["wheels"] : entry["sdist"]};
  if (std::ranges::count_if(kinds, [](TomlView kind) { return kind.node() != nullptr; }) > 1)
    fail("{} has several kinds of source, of which a package may have one", package.name);
  for (const TomlView wheel : items_at(entry["wheels"])) {
    if (place_of_file(wheel).empty()) fail("a wheel of {} has neither a url nor a path", package.name);
    package.wheels.push_back(locked_wheel(wheel, place_of_file(wheel), folder, text_at(wheel["name"])));
  }
  if (const std::string archive = place_of_file(entry["archive"]); names_wheel(archive))
    package.wheels.push_back(locked_wheel(entry["archive"], archive, folder));
  if (const TomlView directory = entry["directory"]) {
    package.folder = local_path_of(text_at(directory["path"]), folder);
    package.folder = local_path_of(text_at(directory["subdirectory"]), package.folder);
    package.is_member = package.folder == local_path_of(".", folder);
  }
  package.is_direct = entry["vcs"] || entry["directory"] || entry["archive"];
  package.has_source = entry["sdist"] || (package.is_direct && package.wheels.empty());
  return package;
}

}  // namespace

Lock read_standard_lock(TomlView top, const std::string& folder) {
  require_format(text_at(top["lock-version"]), "1", "a pylock.toml");
  Lock lock{
      .requires_python = text_at(top["requires-python"]),
      .environments = texts_at(top["environments"]),
      .offered = {normal_names(texts_at(top["extras"])), normal_names(texts_at(top["dependency-groups"]))},
      .default_groups = normal_names(texts_at(top["default-groups"]))};
  std::vector<std::pair<std::string, LockedPackage>> by_marker;
  for (const TomlView entry : items_at(top["packages"]))
    by_marker.emplace_back(text_at(entry["marker"]), standard_package(entry, folder));
  lock.packages_for = [all = std::move(by_marker)](MarkerValues values, const OptionalParts& parts) {
    values["extra"] = values["extras"] = join(parts.extras, " ");
    values["dependency_groups"] = join(parts.groups, " ");
    std::vector<LockedPackage> chosen;
    std::set<std::string_view> names;
    for (const auto& [marker, package] : all) {
      if (!marker_holds(marker, values)) continue;
      if (!names.insert(package.name).second) fail("it has {} twice for one platform", package.name);
      chosen.push_back(package);
    }
    return chosen;
  };
  return lock;
}

}  // namespace hostfit
