// poetry install, export and config.
#include <fmt/format.h>

#include "base/path.h"
#include "builder/python_packages.h"
#include "start/poetry.h"

namespace hostfit::builder {
namespace {

Strings names_in(const CommandLine& line, std::string_view spellings) {
  Strings names;
  for (const std::string& list : line.all(spellings)) {
    for (const std::string_view name : words(list, ", ")) names.push_back(normal_project_name(name));
  }
  return names;
}

Project poetry_project(Call& call, Mirror& mirror, const std::string& folder) {
  const CommandLine& line = call.line;
  if (folder.empty()) fail_build("Poetry finds no pyproject.toml", "", "copy it before this line");
  auto project = call.supplies.installer().read_project(mirror.with_project(folder));
  if (!project || !project->metadata) throw NotFollowed{"its pyproject.toml names nothing to install"};
  if (project->lock && project->lock->tool != "Poetry") project->lock.reset();
  project->workspace.reset();
  project->installer = InstallerKind::kPip;
  Strings groups = names_in(line, "--only");
  if (line.has("--only") && !contains(groups, "main"))
    throw NotFollowed{"Poetry's --only without main is not followed"};
  for (const std::string& each : line.has("--only") ? Strings() : project->offered.groups) {
    const bool is_default =
        line.role == "poetry-install" && !contains(project->metadata->optional_groups, each);
    if (is_default || line.has("--all-groups") || contains(names_in(line, "--with"), each) ||
        (each == "dev" && line.has("--dev")))
      groups.push_back(each);
  }
  Strings without = names_in(line, "--without");
  append_to(without, line.has("--no-dev") ? Strings{"main", "dev"} : Strings{"main"});
  std::erase_if(groups, [&](const std::string& each) { return contains(without, each); });
  project->taken = {line.has("--all-extras") ? project->offered.extras : names_in(line, "-E --extras"),
                    groups};
  return std::move(*project);
}

std::string python_on_path(const Call& call) {
  const std::string path = call.find_program("python");
  return path.empty() ? call.find_program("python3") : path;
}

// Poetry 2 has dropped --no-dev, and moved export into a plug-in.
void refuse_what_poetry_lacks(const Call& call) {
  const CommandLine& line = call.line;
  if (!line.has("--no-dev") && line.role != "poetry-export") return;
  const FileSystem files = call.stage.files();
  const std::string prefix(parent_path(parent_path(files.resolve(call.program).path)));
  std::string version = call.variable("POETRY_VERSION");
  bool has_plugin = call.stage.pip_settings.contains("poetry-plugin-export");
  for (const Distribution& each :
       installed_in(call.stage, matching_paths(files, prefix + "/lib/python3*/*-packages"))) {
    if (each.key() == "poetry") version = each.version;
    has_plugin |= each.key() == "poetry-plugin-export";
  }
  if (version.starts_with("1.") || (has_plugin && !line.has("--no-dev"))) return;
  const char* what = line.has("--no-dev") ? "--no-dev" : "export";
  if (version.empty()) throw NotFollowed{fmt::format("whether this Poetry has {} is not known", what)};
  fail_build(fmt::format("Poetry {} has no {}", version, what), "",
             line.has("--no-dev") ? "write --only main" : "install poetry-plugin-export with it");
}

}  // namespace

void poetry_install(Call& call) {
  const CommandLine& line = call.line;
  refuse_what_poetry_lacks(call);
  Mirror mirror(call.stage);
  const auto [folder, venv] = start::poetry_environment(call.stage.files(), call.context);
  const Project project = poetry_project(call, mirror, folder);
  if (!venv.empty() && !probe_interpreter(call.stage.files(), venv + "/bin/python")) {
    const PythonPlace python = place_of_python(call.stage, python_on_path(call));
    call.need_to_write(venv);
    call.stage.remove(venv);
    write_venv(call.stage, venv, python, {}, call.user);
  }
  const PythonPlace place =
      place_of_python(call.stage, venv.empty() ? python_on_path(call) : venv + "/bin/python");
  Chosen chosen = line.has("--only-root") ? Chosen() : choose_packages(call, mirror, project, place.platform);
  if (line.has("--sync") || line.name == "poetry sync")
    uninstall(call.stage, place, [](const std::string&) { return true; });
  install_wheels(call, chosen, place);
  if (line.has("--no-directory")) chosen.folders.clear();
  if (!line.has("--no-root") && project.metadata->is_package) add_once(chosen.folders, folder);
  for (const std::string& each : chosen.folders)
    install_project(call, *pack_project(call, mirror, each), place, each == folder);
}

void poetry_export(Call& call) {
  refuse_what_poetry_lacks(call);
  Mirror mirror(call.stage);
  const Project project =
      poetry_project(call, mirror, start::poetry_environment(call.stage.files(), call.context).project);
  export_packages(
      call,
      choose_packages(call, mirror, project, place_of_python(call.stage, python_on_path(call)).platform),
      call.line.value("-o --output"));
}

void poetry_config(Call& call) {
  const Strings& operands = call.line.operands;
  if (call.line.name == "poetry self add") {
    for (const std::string& each : operands) call.stage.pip_settings[parse_requirement(each).name] = "added";
  } else if (operands.size() == 2 &&
             (operands[0].starts_with("virtualenvs.") || operands[0] == "cache-dir")) {
    const std::string path =
        call.line.has("--local") ? call.path("poetry.toml") : start::poetry_settings_file(call.context);
    // A dotted key must come before any table.
    call.stage.write(
        path, fmt::format("{} = '{}'\n{}", operands[0], operands[1], call.stage.files().read_text(path)),
        call.user);
  }
}

}  // namespace hostfit::builder
