#include "packaging/lock.h"

#include "base/error.h"
#include "base/path.h"
#include "packaging/lock_readers.h"
#include "packaging/url.h"

namespace hostfit {

void require_format(const std::string& found, std::string_view highest, std::string_view kind) {
  if (compare_versions(cut(found, ".").first, highest) > 0)
    fail("it is {} of format {}, which is newer than this hostfit", kind, found);
}

LockedPackage named_package(TomlView entry) {
  LockedPackage package{.name = normal_project_name(text_at(entry["name"])),
                        .version = text_at(entry["version"])};
  if (!is_project_name(package.name))
    fail("line {}: a package has no valid name", entry.node()->source().begin.line);
  return package;
}

LockedFile locked_wheel(TomlView entry, const std::string& place, const std::string& folder,
                        const std::string& name) {
  if (has_text(place, "${")) fail("{} names a variable", without_secrets(place));
  LockedFile wheel = wheel_at(place.empty() ? name : place, folder, name);
  if (place.empty()) wheel.path.clear();
  Strings hashes = texts_at(entry["hash"]);
  for (const auto& [algorithm, digest] : entries_at(entry["hashes"]))
    hashes.push_back(algorithm + ":" + text_at(digest));
  for (const std::string& text : hashes) {
    if (const auto hash = parse_hash(text)) add_once(wheel.hashes, *hash);
  }
  if (!hashes.empty() && wheel.hashes.empty())
    fail("{} has only a {} hash, which hostfit cannot check", wheel.name, cut(hashes[0], ":").first);
  wheel.size = entry["size"].value_or(uint64_t{0});
  return wheel;
}

void add_listed_files(LockedPackage& package, TomlView files, const std::string& place,
                      const std::string& folder) {
  package.is_direct = !place.empty();
  for (const TomlView file : items_at(files)) {
    const std::string own_place = file["url"] ? text_at(file["url"]) : place;
    const std::string name = text_at(file["file"]);
    if (names_wheel(name.empty() ? own_place : name)) {
      package.wheels.push_back(locked_wheel(file, own_place, folder, name));
    } else {
      package.has_source = true;
    }
  }
  if (package.wheels.empty() && names_wheel(place)) package.wheels.push_back(wheel_at(place, folder));
  package.has_source |= package.wheels.empty();
}

Strings normal_names(const Strings& names) {
  Strings normal(names.size());
  std::ranges::transform(names, normal.begin(), normal_project_name);
  return normal;
}

std::optional<Lock> read_lock(std::string_view text, const std::string& folder, const std::string& member) {
  if (trim(text).starts_with('{'))
    return has_text(text, "\"pipfile-spec\"") ? std::optional(read_pipfile_lock(text, folder)) : std::nullopt;
  // Only a file that has such a line is held to be TOML.
  if (!has_line_starting(text, {"[[package", "lock-version", "lock_version", "requires-python"}))
    return std::nullopt;
  const toml::table table = parse_toml(text);
  const TomlView top = view_of(table);
  if (top["lock-version"]) return read_standard_lock(top, folder);
  if (top["metadata"]["lock-version"]) return read_poetry_lock(top, folder);
  if (top["metadata"]["lock_version"]) return read_pdm_lock(top, folder);
  if (top["version"].is_integer() && top["requires-python"]) return read_uv_lock(top, folder, member);
  return std::nullopt;
}

}  // namespace hostfit
