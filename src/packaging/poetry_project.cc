#include "packaging/poetry_project.h"

#include <fmt/format.h>

#include "base/path.h"
#include "packaging/lock_readers.h"
#include "packaging/poetry_versions.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

std::string python_marker(const std::string& specifier) {
  Strings alternatives;
  for (const std::string_view alternative : words(specifier, "| ")) {
    Strings clauses;
    for (const std::string_view clause : words(alternative, ",")) {
      const size_t bound = clause.find_first_not_of("<>=!~");
      clauses.push_back(
          fmt::format("python_full_version {} '{}'", clause.substr(0, bound), clause.substr(bound)));
    }
    alternatives.push_back(join(clauses, " and "));
  }
  return join(alternatives, " or ");
}

RequiredLine poetry_line(const std::string& name, TomlView entry, const std::string& folder) {
  RequiredLine line =
      parse_required_line(fmt::format("{}[{}]", name, join(texts_at(entry["extras"]), ",")), folder);
  // pip's specifiers have no alternatives, so the last stands for all.
  const std::string specifier = poetry_specifier(text_at(entry.is_string() ? entry : entry["version"]));
  line.specifier = specifier.substr(specifier.rfind(' ') + 1);
  Strings markers = {
      text_at(entry["markers"]), python_marker(poetry_pythons(text_at(entry["python"]))),
      entry["platform"] ? fmt::format("sys_platform == '{}'", text_at(entry["platform"])) : ""};
  std::erase(markers, "");
  if (!markers.empty()) line.marker = "(" + join(markers, ") and (") + ")";
  if (entry["git"]) line.url = "git://";
  for (const char* key : {"path", "url"}) {
    if (entry[key]) line.url = absolute_place(text_at(entry[key]), folder);
  }
  return line;
}

// Optional ones wait for an extra to name them.
void add_poetry_lines(TomlView table, const std::string& folder, PyProject::Lines& always,
                      PyProject::Lines& optional) {
  for (const auto& [name, value] : entries_at(table)) {
    if (name == "python") continue;
    for (const TomlView entry : value.is_array() ? items_at(value) : std::vector{value})
      (entry["optional"].value_or(false) ? optional : always).push_back(poetry_line(name, entry, folder));
  }
}

void add_poetry_sources(TomlView sources, PyProject& project) {
  for (const TomlView source : items_at(sources)) {
    if (!source["url"]) continue;
    const std::string priority = source["priority"].value_or("primary");
    const bool is_first = project.indexes.empty() && (priority == "primary" || priority == "default");
    project.indexes.emplace_back(
        is_first ? "--index-url" : "--extra-index-url",
        with_login_from_variables(text_at(source["url"]), "POETRY_HTTP_BASIC_", text_at(source["name"])));
  }
}

}  // namespace

void read_poetry_part(TomlView top, PyProject& project) {
  const TomlView table = top["tool"]["poetry"];
  if (!table) return;
  if (project.name.empty()) project.name = normal_project_name(table["name"].value_or("project"));
  if (project.version.empty()) project.version = text_at(table["version"]);
  if (project.requires_python.empty())
    project.requires_python = poetry_pythons(text_at(table["dependencies"]["python"]));
  PyProject::Lines optional;
  if (!top["project"]["dependencies"]) {
    add_poetry_lines(table["dependencies"], project.folder, project.dependencies, optional);
    project.has_unknown_dependencies = false;
  }
  for (const auto& [extra, names] : entries_at(table["extras"])) {
    std::ranges::copy_if(optional, std::back_inserter(project.extras[normal_project_name(extra)]),
                         [wanted = normal_names(texts_at(names))](const RequiredLine& line) {
                           return contains(wanted, line.name);
                         });
  }
  if (table["dev-dependencies"])
    add_poetry_lines(table["dev-dependencies"], project.folder, project.groups["dev"], optional);
  for (const auto& [group, settings] : entries_at(table["group"])) {
    add_poetry_lines(settings["dependencies"], project.folder, project.groups[normal_project_name(group)],
                     optional);
    if (settings["optional"].value_or(false)) project.optional_groups.push_back(normal_project_name(group));
  }
  for (const TomlView package : items_at(table["packages"]))
    project.modules.push_back(
        join_path(text_at(package["from"]), cut(text_at(package["include"]), "/").first));
  add_poetry_sources(table["source"], project);
}

}  // namespace hostfit
