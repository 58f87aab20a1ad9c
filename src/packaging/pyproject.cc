#include "packaging/pyproject.h"

#include <glob.h>

#include <filesystem>

#include "base/data.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/lock_readers.h"
#include "packaging/poetry_project.h"
#include "packaging/url.h"

namespace hostfit {
namespace {

PyProject::Lines lines_at(TomlView list, const std::string& folder) {
  if (list && !list.is_array()) fail("line {}: a list is expected", list.node()->source().begin.line);
  PyProject::Lines lines;
  for (const TomlView item : items_at(list)) {
    if (item["include-group"]) continue;
    // Hatch, PDM and uv each have a name for the project's folder.
    std::string text = replace_all(trim(text_at(item)), "{root:uri}", file_url(folder));
    text = replace_all(text, "file:///${PROJECT_ROOT}", file_url(folder));
    try {
      lines.push_back(parse_required_line(text.starts_with("-e ") ? text.substr(3) : text, folder));
    } catch (const Error& error) {
      fail("line {}: {}", item.node()->source().begin.line, error.what());
    }
  }
  return lines;
}

// PEP 735. A group may include others.
void read_groups(TomlView table, PyProject& project) {
  std::map<std::string, TomlView> lists;
  for (const auto& [name, list] : entries_at(table)) lists.emplace(normal_project_name(name), list);
  constexpr size_t kMostGroups = 1000;
  if (lists.size() > kMostGroups) fail("it has over {} dependency groups", kMostGroups);
  for (const auto& [name, list] : lists) {
    Strings included = {name};
    for (size_t next = 0; next < included.size(); ++next) {
      const auto found = lists.find(included[next]);
      if (found == lists.end()) fail("the group {} includes {}, which is not there", name, included[next]);
      append_to(project.groups[name], lines_at(found->second, project.folder));
      for (const TomlView item : items_at(found->second)) {
        if (item["include-group"]) add_once(included, normal_project_name(text_at(item["include-group"])));
      }
    }
  }
}

void read_standard_part(TomlView top, PyProject& project) {
  const TomlView table = top["project"];
  // A build would refuse it, and here it would hide what the project needs.
  for (const auto& [key, value] : entries_at(table)) {
    const Strings read = {"dependencies", "optional-dependencies", "requires-python"};
    if (const auto meant = contains(read, key) ? std::nullopt : closest_spelling(key, read))
      fail("line {}: [project] has no key {}; did you mean {}?", value.node()->source().begin.line, key,
           *meant);
  }
  project.name = normal_project_name(text_at(table["name"]));
  if (table && project.name.empty() && !top["tool"]["poetry"]) fail("its [project] has no name");
  project.version = text_at(table["version"]);
  project.requires_python = text_at(table["requires-python"]);
  project.dependencies = lines_at(table["dependencies"], project.folder);
  for (const auto& [extra, list] : entries_at(table["optional-dependencies"]))
    project.extras[normal_project_name(extra)] = lines_at(list, project.folder);
  read_groups(top["dependency-groups"], project);
  if (contains(texts_at(table["dynamic"]), "dependencies")) {
    project.dependency_files = texts_at(top.at_path("tool.setuptools.dynamic.dependencies.file"));
    append_to(project.dependency_files,
              texts_at(top.at_path("tool.hatch.metadata.hooks.requirements_txt.files")));
    project.has_unknown_dependencies = project.dependency_files.empty();
  }
  project.has_unknown_extras = contains(texts_at(table["dynamic"]), "optional-dependencies");
  for (const TomlView scripts : {table["scripts"], table["gui-scripts"], top["tool"]["poetry"]["scripts"]}) {
    for (const auto& [name, target] : entries_at(scripts)) {
      if (target.is_string()) project.scripts[std::string(name)] = text_at(target);
    }
  }
}

void read_uv_part(TomlView table, PyProject& project) {
  project.has_uv_settings = table.is_table();
  project.has_uv_sources = table["sources"] || table["index"] || table["workspace"];
  if (table["dev-dependencies"])
    append_to(project.groups["dev"], lines_at(table["dev-dependencies"], project.folder));
  project.takes_all_groups = text_at(table["default-groups"]) == "all";
  project.names_default_groups = static_cast<bool>(table["default-groups"]);
  if (!project.takes_all_groups) project.default_groups = normal_names(texts_at(table["default-groups"]));
  project.members = texts_at(table["workspace"]["members"]);
  project.excluded_members = texts_at(table["workspace"]["exclude"]);
}

void read_pdm_part(TomlView table, PyProject& project) {
  for (const auto& [group, list] : entries_at(table["dev-dependencies"]))
    append_to(project.groups[normal_project_name(group)], lines_at(list, project.folder));
  for (const TomlView source : items_at(table["source"])) {
    Strings secrets;
    const auto setting = [&](const char* key) { return with_variables(text_at(source[key]), secrets); };
    project.indexes.emplace_back(text_at(source["type"]) == "find_links" ? "--find-links"
                                 : text_at(source["name"]) == "pypi"     ? "--index-url"
                                                                         : "--extra-index-url",
                                 with_login(setting("url"), setting("username"), setting("password")));
  }
}

void read_build(TomlView top, PyProject& project) {
  static const Table settings(data_file("build-settings.tsv"));
  project.is_package = top["tool"]["uv"]["package"].value_or(
      top["tool"]["poetry"]["package-mode"].value_or(top["build-system"] || !project.has_uv_settings));
  project.has_build_system = top["build-system"].is_table();
  project.build_backend = text_at(top["build-system"]["build-backend"]);
  for (const char* key :
       {"project.readme", "project.readme.file", "project.license.file", "tool.poetry.readme"})
    append_to(project.read_by_build, texts_at(top.at_path(key)));
  project.listed_packages = texts_at(top.at_path("tool.setuptools.packages"));
  if (const TomlView search = top.at_path("tool.setuptools.packages.find"))
    project.found_packages = search["include"] ? texts_at(search["include"]) : Strings{"*"};
  Strings tools;
  for (const std::string& each : texts_at(top["build-system"]["requires"]))
    tools.push_back(parse_requirement(each).name);
  for (const Table::Row& row : settings) {
    const std::string_view kind = row["kind"], meaning = row["meaning"], name = row["name"];
    std::error_code absent;
    const TomlView value = kind == "key" ? top.at_path(name) : TomlView();
    if (kind == "requirement" && meaning == "plain") std::erase(tools, name);
    if (!value && !(kind == "requirement" && contains(tools, name)) &&
        !(kind == "file" && std::filesystem::exists(join_path(project.folder, name), absent)))
      continue;
    if (meaning == "folder") append_to(project.code_folders, texts_at(value));
    if (meaning == "folder" && value.is_table()) append_to(project.code_folders, texts_at(value[""]));
    for (const std::string& module : meaning == "module" ? texts_at(value) : Strings())
      add_once(project.modules, cut(module, ".").first);
    project.has_build_steps |= meaning == "steps" || meaning == "native";
    project.builds_native_code |= meaning == "native";
    project.has_own_file_list |= meaning == "files";
  }
  project.has_build_steps |= !tools.empty();
  // A package may lie in a folder of another name.
  for (const auto& [package, folder] : entries_at(top.at_path("tool.setuptools.package-dir")))
    project.has_own_file_list |= !package.empty() && base_name(text_at(folder)) != package;
}

}  // namespace

PyProject read_pyproject(const std::string& path, std::string text) {
  PyProject project{
      .path = path, .folder = local_path_of(".", std::string(parent_path(path))), .text = std::move(text)};
  const toml::table table = parse_toml(project.text);
  const TomlView top = view_of(table);
  read_standard_part(top, project);
  read_poetry_part(top, project);
  read_pdm_part(top["tool"]["pdm"], project);
  read_uv_part(top["tool"]["uv"], project);
  read_build(top, project);
  if (!project.name.empty() && !is_project_name(project.name)) fail("the project's name is not a valid one");
  return project;
}

std::optional<PyProject> pyproject_in(const std::string& folder) {
  const std::string path = normal_path(join_path(folder, "pyproject.toml"));
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  try {
    return read_pyproject(path, read_text_file(path));
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

void read_dependency_files(PyProject& project) {
  const auto refuse = [](const std::string&, const RequirementSet&) -> std::string {
    fail("a build reads no URL");
  };
  for (const std::string& name : std::exchange(project.dependency_files, {})) {
    const std::string path = normal_path(join_path(project.folder, name));
    append_to(project.dependencies,
              parse_requirements(read_text_file(path), path, {project.folder, refuse}).requirements);
  }
}

std::optional<PyProject> read_script_metadata(const std::string& path, std::string_view text) {
  if (!has_line_starting(text, {"# /// script"})) return std::nullopt;
  // Other lines are left blank, so that an error names the script's own line.
  std::string pending, block;
  bool is_open = false;
  const std::string lines = replace_all(text, "\r\n", "\n");
  for (const std::string_view line : split(lines, "\r\n")) {
    const bool is_comment = line == "#" || line.starts_with("# ");
    if (is_open && !is_comment) break;
    if (is_open && trim(line) == "# ///") block = pending;
    pending.append(is_open ? line.substr(1) : "").append("\n");
    is_open |= trim(line) == "# /// script";
  }
  if (block.empty()) fail("its `# /// script` block has no closing `# ///` among its comment lines");
  toml::table own = parse_toml(block);
  lines_at(view_of(own)["dependencies"], std::string(parent_path(path)));
  toml::table whole;
  if (const toml::table* tools = own["tool"].as_table()) whole.insert("tool", *tools);
  own.erase("tool");
  own.insert("name", "inline-script");
  own.insert("version", "0");
  whole.insert("project", std::move(own));
  return read_pyproject(path, toml_text(whole));
}

Strings workspace_members(const PyProject& root) {
  Strings folders;
  for (const std::string& pattern : root.members) {
    glob_t found{};
    std::string start;
    for (const char letter : root.folder)
      start += has_text("*?[\\", {&letter, 1}) ? std::string{'\\', letter} : std::string{letter};
    glob(normal_path(fmt::format("{}/{}/pyproject.toml", start, pattern)).c_str(), 0, nullptr, &found);
    for (size_t index = 0; index < found.gl_pathc; ++index)
      add_once(folders, parent_path(found.gl_pathv[index]));
    globfree(&found);
  }
  std::erase_if(folders, [&](const std::string& folder) {
    return folder == root.folder ||
           std::ranges::any_of(root.excluded_members, [&](const std::string& pattern) {
             return matches_pattern(normal_path(pattern), path_below(folder, root.folder));
           });
  });
  return folders;
}

}  // namespace hostfit
