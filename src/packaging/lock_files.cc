// pylock.toml (PEP 751), uv.lock and poetry.lock.
#include "base/error.h"
#include "base/path.h"
#include "packaging/lock.h"

#define TOML_IMPLEMENTATION
#include "packaging/toml_library.h"

namespace hostfit {
namespace {

using TomlView = toml::node_view<const toml::node>;

std::string text_at(TomlView node) { return node.value_or(std::string()); }

std::vector<TomlView> items_at(TomlView node) {
  std::vector<TomlView> items;
  if (const toml::array* array = node.as_array()) {
    for (const toml::node& item : *array) items.emplace_back(item);
  }
  return items;
}

void require_format(const std::string& found, std::string_view highest, std::string_view kind) {
  if (compare_versions(cut(found, ".").first, highest) > 0)
    fail("it is {} of format {}, which is newer than this hostfit", kind, found);
}

LockedPackage named_package(TomlView entry) {
  LockedPackage package{.name = normal_project_name(text_at(entry["name"])),
                        .version = text_at(entry["version"])};
  if (package.name.empty()) fail("line {}: a package has no name", entry.node()->source().begin.line);
  return package;
}

// pip would put the value of a variable in place of ${NAME}, and so send it to that URL.
LockedWheel locked_wheel(TomlView entry, const std::string& place, const std::string& folder) {
  if (has_text(place, "${")) fail("{} names a variable", without_passwords(place));
  LockedWheel wheel = wheel_at(place, folder);
  const std::string hash = text_at(entry["hash"]);
  const std::string digest =
      hash.starts_with("sha256:") ? hash.substr(7) : text_at(entry["hashes"]["sha256"]);
  if (!digest.empty()) wheel.sha256 = lower_case(digest);
  wheel.size = entry["size"].value_or(uint64_t{0});
  return wheel;
}

std::string place_of(TomlView entry) { return text_at(entry["url"] ? entry["url"] : entry["path"]); }

Lock standard_lock(TomlView top, const std::string& folder) {
  require_format(text_at(top["lock-version"]), "1", "a pylock.toml");
  Lock lock{.requires_python = text_at(top["requires-python"])};
  for (const TomlView entry : items_at(top["packages"])) {
    LockedPackage& package = lock.packages.emplace_back(named_package(entry));
    package.marker = text_at(entry["marker"]);
    for (const TomlView group : items_at(top["default-groups"])) {
      for (const char* quote : {"'", "\""})
        package.marker = replace_all(
            package.marker, fmt::format("{0}{1}{0} in dependency_groups", quote, text_at(group)), "'' == ''");
    }
    for (const TomlView wheel : items_at(entry["wheels"]))
      package.wheels.push_back(locked_wheel(wheel, place_of(wheel), folder));
    const std::string archive = place_of(entry["archive"]);
    if (cut(archive, "#").first.ends_with(".whl"))
      package.wheels.push_back(locked_wheel(entry["archive"], archive, folder));
    package.has_source = entry["sdist"] || package.wheels.empty();
    package.is_project = text_at(entry["directory"]["path"]) == ".";
  }
  return lock;
}

std::vector<LockedPackage::Edge> edges_at(TomlView list) {
  std::vector<LockedPackage::Edge> edges;
  for (const TomlView entry : items_at(list)) {
    edges.push_back(
        {normal_project_name(text_at(entry["name"])), text_at(entry["version"]), text_at(entry["marker"])});
    for (const TomlView extra : items_at(entry["extra"])) edges.back().extras.push_back(text_at(extra));
  }
  return edges;
}

Lock uv_lock(TomlView top, const std::string& folder) {
  require_format(std::to_string(top["version"].value_or(0)), "1", "a uv.lock");
  Lock lock{.requires_python = text_at(top["requires-python"]), .is_graph = true};
  Strings members;
  for (const TomlView member : items_at(top["manifest"]["members"])) members.push_back(text_at(member));
  for (const TomlView entry : items_at(top["package"])) {
    LockedPackage& package = lock.packages.emplace_back(named_package(entry));
    const TomlView source = entry["source"];
    package.is_project = text_at(source["virtual"]) == "." || text_at(source["editable"]) == "." ||
                         contains(members, package.name);
    // A folder of wheels stands as a registry, and one wheel as a path.
    const std::string registry = text_at(source["registry"]);
    const std::string home = has_text(registry, "://")   ? folder
                             : registry.starts_with('/') ? registry
                                                         : join_path(folder, registry);
    for (const TomlView wheel : items_at(entry["wheels"]))
      package.wheels.push_back(
          locked_wheel(wheel, wheel["filename"] ? text_at(source["path"]) : place_of(wheel), home));
    package.has_source = entry["sdist"] || package.wheels.empty();
    package.dependencies[""] = edges_at(entry["dependencies"]);
    if (const toml::table* extras = entry["optional-dependencies"].as_table()) {
      for (const auto& [extra, edges] : *extras)
        package.dependencies[std::string(extra.str())] = edges_at(TomlView(edges));
    }
  }
  // The lock of a script has no project.
  if (const TomlView wanted = top["manifest"]["requirements"])
    lock.packages.push_back({.is_project = true, .dependencies = {{"", edges_at(wanted)}}});
  if (std::ranges::none_of(lock.packages, &LockedPackage::is_project))
    fail("it is a uv.lock that names no project");
  return lock;
}

Lock poetry_lock(TomlView top, const std::string& folder) {
  const std::string format = text_at(top["metadata"]["lock-version"]);
  require_format(format, "2", "a poetry.lock");
  if (compare_versions(format, "2.1") < 0)
    fail(
        "a poetry.lock of format {} does not say on which platforms its packages are needed; lock again with "
        "Poetry 2",
        format);
  // Poetry's own forms, such as ^3.9, are passed over.
  const std::string pythons = text_at(top["metadata"]["python-versions"]);
  Lock lock{.requires_python = pythons.find_first_of("^|") == std::string::npos ? pythons : ""};
  for (const TomlView entry : items_at(top["package"])) {
    const auto is_main = [](TomlView group) { return text_at(group) == "main"; };
    if (std::ranges::none_of(items_at(entry["groups"]), is_main)) continue;
    LockedPackage& package = lock.packages.emplace_back(named_package(entry));
    package.marker = text_at(entry["markers"].is_table() ? entry["markers"]["main"] : entry["markers"]);
    const std::string kind = text_at(entry["source"]["type"]);
    const std::string source = text_at(entry["source"]["url"]);
    if (kind == "legacy") package.index = source;
    for (const TomlView file : items_at(entry["files"])) {
      const std::string name = text_at(file["file"]);
      package.has_source |= !name.ends_with(".whl");
      if (!name.ends_with(".whl")) continue;
      const bool is_direct = kind == "url" || kind == "file";
      package.wheels.push_back(locked_wheel(file, is_direct ? source : name, folder));
      if (!is_direct) package.wheels.back().path.clear();
    }
    package.has_source |= package.wheels.empty();
  }
  return lock;
}

}  // namespace

std::optional<Lock> parse_lock(std::string_view text, const std::string& folder) {
  try {
    const toml::table table = toml::parse(text);
    const TomlView top(static_cast<const toml::node&>(table));
    if (top["lock-version"]) return standard_lock(top, folder);
    if (top["metadata"]["lock-version"]) return poetry_lock(top, folder);
    return top["version"].is_integer() && top["requires-python"] ? std::optional(uv_lock(top, folder))
                                                                 : std::nullopt;
  } catch (const toml::parse_error& error) {
    fail("line {}: {}", error.source().begin.line, without_passwords(error.description()));
  }
}

}  // namespace hostfit
