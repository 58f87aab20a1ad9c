#include "packaging/uv_settings.h"

#include <filesystem>

#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/lock_readers.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

constexpr std::string_view kResolverKeys =
    "index index-url extra-index-url no-index find-links index-strategy keyring-provider resolution "
    "prerelease "
    "fork-strategy exclude-newer exclude-newer-package dependency-metadata no-sources torch-backend "
    "no-binary no-build";
constexpr std::string_view kTopKeys =
    "allow-insecure-host native-tls system-certs offline no-binary-package no-build-package "
    "constraint-dependencies override-dependencies exclude-dependencies";
// uv takes these only from a pyproject.toml.
constexpr std::string_view kProjectKeys =
    "index sources dev-dependencies dependency-groups conflicts environments required-environments package "
    "constraint-dependencies override-dependencies exclude-dependencies";

toml::table only_keys(TomlView table, std::string_view keys) {
  toml::table kept;
  for (const std::string_view key : words(keys)) {
    if (const toml::node* value = table[key].node())
      value->visit([&](const auto& each) { kept.insert(key, each); });
  }
  return kept;
}

// Of a string, or of each one in a list.
template <typename Change>
void change_texts(toml::node* node, const Change& change) {
  if (node == nullptr) return;
  if (auto* text = node->as_string()) *text = change(text->get());
  if (toml::array* list = node->as_array()) {
    for (toml::node& item : *list) change_texts(&item, change);
  }
}

// Of a table, or of each one in a list.
template <typename Change>
void change_tables(toml::node* node, const Change& change) {
  if (node == nullptr) return;
  if (toml::table* table = node->as_table()) change(*table);
  if (toml::array* list = node->as_array()) {
    for (toml::node& item : *list) change_tables(&item, change);
  }
}

// uv reads the copy in another folder.
void make_places_absolute(toml::table& settings, const std::string& folder) {
  const auto absolute = [&](const std::string& place) { return absolute_place(place, folder); };
  for (const char* key : {"index-url", "extra-index-url", "find-links"})
    change_texts(settings.get(key), absolute);
  change_tables(settings.get("index"), [&](toml::table& index) { change_texts(index.get("url"), absolute); });
}

toml::table kept_settings(TomlView all, const std::string& folder) {
  toml::table kept = only_keys(all, fmt::format("{} {}", kResolverKeys, kTopKeys));
  toml::table for_pip = only_keys(all["pip"], fmt::format("{} only-binary", kResolverKeys));
  make_places_absolute(kept, folder);
  make_places_absolute(for_pip, folder);
  kept.insert("pip", std::move(for_pip));
  return kept;
}

// What is there goes first.
void merge_settings(toml::table& into, const toml::table& later) {
  for (const auto& [key, value] : later) {
    toml::node* known = into.get(key);
    if (known == nullptr) {
      value.visit([&, &name = key](const auto& each) { into.insert(name, each); });
    } else if (known->is_table() && value.is_table()) {
      merge_settings(*known->as_table(), *value.as_table());
    } else if (known->is_array() && value.is_array()) {
      for (const toml::node& item : *value.as_array())
        item.visit([&](const auto& each) { known->as_array()->push_back(each); });
    }
  }
}

// One file may have only one index of a name, and one default.
void drop_hidden_indexes(toml::array& indexes) {
  Strings names;
  bool has_default = false;
  for (auto index = indexes.begin(); index != indexes.end();) {
    const std::string name = text_at(view_of(*index)["name"]);
    const bool is_hidden = (!name.empty() && contains(names, name)) ||
                           (view_of(*index)["default"].value_or(false) && std::exchange(has_default, true));
    names.push_back(name);
    index = is_hidden ? indexes.erase(index) : index + 1;
  }
}

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != 0 ? value : otherwise;
}

// Nothing when the file is not there, or has no settings of uv's.
std::optional<toml::table> settings_in(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  try {
    const toml::table table = parse_toml(read_text_file(path));
    const TomlView all = base_name(path) == "pyproject.toml" ? view_of(table)["tool"]["uv"] : view_of(table);
    return all ? std::optional(kept_settings(all, std::string(parent_path(path)))) : std::nullopt;
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

toml::table nearest_settings(const std::string& start) {
  for (std::string folder = local_path_of(".", start);; folder = std::string(parent_path(folder))) {
    for (const char* name : {"uv.toml", "pyproject.toml"}) {
      if (auto found = settings_in(join_path(folder, name))) return std::move(*found);
    }
    if (folder == "/") return {};
  }
}

}  // namespace

UvSettings read_uv_settings(const std::string& folder, const PyProject* script) {
  toml::table all;
  if (script != nullptr) all = kept_settings(view_of(parse_toml(script->text))["tool"]["uv"], script->folder);
  Strings files = {variable_or("UV_CONFIG_FILE", "")};
  if (files[0].empty() && variable_or("UV_NO_CONFIG", "0") == "0") {
    merge_settings(all, nearest_settings(folder));
    files = {variable_or("XDG_CONFIG_HOME", variable_or("HOME", "/") + "/.config") + "/uv/uv.toml",
             fmt::format("{}/uv/uv.toml", cut(variable_or("XDG_CONFIG_DIRS", "/etc/xdg"), ":").first),
             "/etc/uv/uv.toml"};
  }
  for (const std::string& file : files) merge_settings(all, settings_in(file).value_or(toml::table()));
  if (toml::array* indexes = all["index"].as_array()) drop_hidden_indexes(*indexes);

  const TomlView top = view_of(all);
  UvSettings settings{.text = toml_text(all), .insecure_hosts = texts_at(top["allow-insecure-host"])};
  settings.no_binary =
      top["no-binary"].value_or(false) ? Strings{"*"} : normal_names(texts_at(top["no-binary-package"]));
  settings.no_build =
      top["no-build"].value_or(false) ? Strings{"*"} : normal_names(texts_at(top["no-build-package"]));
  for (const char* name : {"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"}) {
    const std::string value = variable_or(name, "");
    // It may be NAME=URL.
    for (const std::string_view index : words(value)) {
      const auto [label, url] = is_url(index) ? std::pair(std::string_view(), index) : cut(index, "=");
      settings.indexes.push_back(with_login_from_variables(std::string(url), "UV_INDEX_", label));
    }
  }
  for (const TomlView table : {top, top["pip"]}) {
    for (const TomlView index : items_at(table["index"]))
      settings.indexes.push_back(
          with_login_from_variables(text_at(index["url"]), "UV_INDEX_", text_at(index["name"])));
    for (const char* key : {"index-url", "extra-index-url", "find-links"})
      append_to(settings.indexes, texts_at(table[key]));
  }
  return settings;
}

ProjectCopy copy_for_uv(const PyProject& project, const std::string& mirror,
                        const std::optional<Strings>& members, const Strings& overrides) {
  ProjectCopy copy;
  const auto moved = [&](const std::string& place) {
    std::string path = local_path_of(place, project.folder);
    if (names_wheel(path)) return path;
    copy.folders.push_back(path);
    return mirror + path;
  };
  const auto list_of = [&](const PyProject::Lines& lines) {
    toml::array list;
    for (RequiredLine line : lines) {
      if (line.url.starts_with('/')) line.url = file_url(moved(line.url));
      if (!line.name.empty()) list.push_back(line.text() + (line.marker.empty() ? "" : " ; " + line.marker));
    }
    return list;
  };
  const auto table_of = [&](const std::map<std::string, PyProject::Lines>& lists) {
    toml::table table;
    for (const auto& [name, lines] : lists) table.insert(name, list_of(lines));
    return table;
  };

  const toml::table own = parse_toml(project.text);
  toml::table settings = only_keys(view_of(own)["tool"]["uv"], kProjectKeys);
  // They are among the groups by now.
  settings.erase("dev-dependencies");
  make_places_absolute(settings, project.folder);
  if (toml::table* sources = settings["sources"].as_table()) {
    for (const auto& [name, value] : entries_at(view_of(*sources))) {
      change_tables(sources->get(name),
                    [&](toml::table& source) { change_texts(source.get("path"), moved); });
      // A source would apply to the override too.
      const std::string start = normal_project_name(name) + " ";
      if (std::ranges::any_of(overrides, [&](const std::string& each) { return each.starts_with(start); }))
        sources->erase(name);
    }
  }
  for (const std::string& each : overrides)
    merge_settings(settings, toml::table{{"override-dependencies", toml::array{each}}});
  if (members) {
    toml::array folders;
    for (const std::string& member : *members)
      folders.push_back(std::filesystem::path(member).lexically_relative(project.folder).string());
    settings.insert("workspace", toml::table{{"members", std::move(folders)}});
  }
  toml::table whole{{"tool", toml::table{{"uv", std::move(settings)}}},
                    {"dependency-groups", table_of(project.groups)}};
  if (!project.name.empty()) {
    toml::table metadata{{"name", project.name},
                         {"version", project.version.empty() ? "0" : project.version},
                         {"dependencies", list_of(project.dependencies)},
                         {"optional-dependencies", table_of(project.extras)}};
    if (!project.requires_python.empty() && !has_text(project.requires_python, "|"))
      metadata.insert("requires-python", project.requires_python);
    whole.insert("project", std::move(metadata));
  }
  copy.text = toml_text(whole);
  return copy;
}

}  // namespace hostfit
