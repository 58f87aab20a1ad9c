// poetry.lock and pdm.lock: flat lists in which each package names its groups, and files have no URLs.
#include "packaging/lock_readers.h"
#include "packaging/poetry_versions.h"

namespace hostfit {
namespace {

struct GroupedPackage {
  LockedPackage package;
  std::map<std::string, std::string> markers;  // by group
};

// `main` is the name of the group that is always installed.
void choose_by_group(Lock& lock, std::vector<GroupedPackage> packages, const std::string& main) {
  for (const GroupedPackage& each : packages) {
    for (const auto& [group, marker] : each.markers) {
      if (group != main) add_once(lock.offered.groups, group);
    }
  }
  lock.packages_for = [all = std::move(packages), main, takes_all = lock.only_pins](
                          MarkerValues values, const OptionalParts& parts) {
    values["extra"] = join(parts.extras, " ");
    const auto is_wanted = [&](const auto& entry) {
      const auto& [group, marker] = entry;
      // PDM locks an extra as a group.
      const bool is_on = group == main || contains(parts.groups, group) ||
                         (main == "default" && contains(parts.extras, group));
      return is_on && marker_holds(marker, values);
    };
    std::vector<LockedPackage> chosen;
    for (const GroupedPackage& each : all) {
      if (takes_all || std::ranges::any_of(each.markers, is_wanted)) chosen.push_back(each.package);
    }
    return chosen;
  };
}

}  // namespace

Lock read_poetry_lock(TomlView top, const std::string& folder) {
  const std::string format = text_at(top["metadata"]["lock-version"]);
  require_format(format, "2", "a poetry.lock");
  Lock lock{.tool = "Poetry",
            .requires_python = poetry_pythons(text_at(top["metadata"]["python-versions"])),
            .only_pins = compare_versions(format, "2.1") < 0};
  for (const auto& [extra, names] : entries_at(top["extras"]))
    lock.offered.extras.push_back(normal_project_name(extra));
  std::vector<GroupedPackage> packages;
  for (const TomlView entry : items_at(top["package"])) {
    auto& [package, markers] = packages.emplace_back(GroupedPackage{named_package(entry)});
    for (const std::string& group : texts_at(entry["groups"]))
      markers[normal_project_name(group)] =
          text_at(entry["markers"].is_table() ? entry["markers"][group] : entry["markers"]);
    const std::string kind = text_at(entry["source"]["type"]), place = text_at(entry["source"]["url"]);
    package.order = WheelOrder::kPoetry;
    if (kind == "legacy") package.indexes = {place};
    if (kind == "directory") package.folder = local_path_of(place, folder);
    add_listed_files(package, entry["files"], kind == "legacy" ? "" : place, folder);
  }
  choose_by_group(lock, std::move(packages), "main");
  return lock;
}

Lock read_pdm_lock(TomlView top, const std::string& folder) {
  require_format(text_at(top["metadata"]["lock_version"]), "4", "a pdm.lock");
  Lock lock{.tool = "PDM", .only_pins = !contains(texts_at(top["metadata"]["strategy"]), "inherit_metadata")};
  Strings pythons;
  for (const TomlView target : items_at(top["metadata"]["targets"])) {
    pythons.push_back(text_at(target["requires_python"]));
    // "manylinux_2_17_x86_64", "windows_amd64" and the like.
    const std::string platform = text_at(target["platform"]);
    lock.environments.push_back(
        platform.empty() ? "" : fmt::format("sys_platform in '{0}' and platform_machine in '{0}'", platform));
  }
  lock.requires_python = contains(pythons, "") ? "" : join(pythons, " || ");
  std::vector<GroupedPackage> packages;
  for (const TomlView entry : items_at(top["package"])) {
    auto& [package, markers] = packages.emplace_back(GroupedPackage{named_package(entry)});
    for (const std::string& group : texts_at(entry["groups"]))
      markers[normal_project_name(group)] = text_at(entry["marker"]);
    package.order = WheelOrder::kPdm;
    const std::string written = text_at(entry["path"]  ? entry["path"]
                                        : entry["url"] ? entry["url"]
                                                       : entry["git"]);
    const std::string place = replace_all(written, "file:///${PROJECT_ROOT}", ".");
    if (!place.empty() && !names_wheel(place)) package.folder = local_path_of(place, folder);
    add_listed_files(package, entry["files"], place, folder);
  }
  choose_by_group(lock, std::move(packages), "default");
  for (const std::string& group : normal_names(texts_at(top["metadata"]["groups"]))) {
    if (group != "default") add_once(lock.offered.groups, group);
  }
  return lock;
}

}  // namespace hostfit
