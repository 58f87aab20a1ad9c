// uv's own commands, and how it chooses a Python.
#include <fmt/format.h>

#include "base/encoding.h"
#include "base/path.h"
#include "builder/python_packages.h"
#include "deploy/python_choice.h"
#include "install/project_files.h"

namespace hostfit::builder {
namespace {

// The nearest folder that has it. Empty when none does.
std::string folder_with(const Call& call, std::string folder, const std::string& name) {
  const FileSystem files = call.stage.files();
  for (; files.resolve(join_path(folder, name)).error != 0; folder = parent_path(folder)) {
    if (folder == "/") return "";
  }
  return folder;
}

// What is asked of a Python.
class PythonRequest {
 public:
  PythonRequest(const Call& call, const std::string& folder, Strings specifiers,
                const std::string& named = "")
      : call_(call), specifiers_(std::move(specifiers)) {
    named_ = named.empty() ? call.line.value("-p --python", call.variable("UV_PYTHON")) : named;
    if (const std::string above = folder_with(call, folder, ".python-version");
        named_.empty() && !above.empty())
      named_ = python_named_in(without_byte_order_mark(call.read(join_path(above, ".python-version"))));
    const std::string number = named_.substr(std::min(named_.find_first_of("0123456789"), named_.size()));
    if (has_text(named_, "/") || !has_text(number, ".")) return;
    if (number.find_first_not_of("0123456789.") != std::string::npos ||
        named_.find_first_of("<>=") != std::string::npos)
      throw NotFollowed{"which Python uv is asked for is not known"};
    patch_ = patch_in(number);
    specifiers_ = {fmt::format("=={}{}", number, patch_ ? "" : ".*")};
  }

  bool admits(const std::string& path) const {
    if (has_text(named_, "/"))
      return call_.stage.files().resolve(path).path == call_.stage.files().resolve(named_path()).path;
    return probe_interpreter(call_.stage.files(), path) &&
           admits_release(place_of_python(call_.stage, path).platform.full_python());
  }

  // Empty unless one is named by its path.
  std::string named_path() const {
    const std::string path = has_text(named_, "/") ? call_.path(named_) : "";
    return call_.stage.files().resolve(path).is_folder() ? path + "/bin/python" : path;
  }

  // Its own first, then those on PATH, and else it downloads one.
  std::string find(bool only_system = false) const {
    if (!named_path().empty()) return named_path();
    const std::string preference = call_.variable("UV_PYTHON_PREFERENCE");
    only_system |= preference == "only-system" || call_.is_on("--no-managed-python", "UV_NO_MANAGED_PYTHON");
    const FileSystem files = call_.stage.files();
    Strings paths =
        only_system ? Strings() : matching_paths(files, managed_folder() + "/cpython-*/bin/python3");
    if (preference != "only-managed" && !call_.is_on("--managed-python", "UV_MANAGED_PYTHON")) {
      Target searched;
      searched.environment["PATH"] = call_.variable("PATH");
      append_to(paths, interpreter_paths(searched, files));
    }
    for (const std::string& path : paths) {
      if (admits(path) && (!only_system || !place_of_python(call_.stage, path).is_venv)) return path;
    }
    if (only_system || call_.line.has("--no-python-downloads") ||
        contains(words("0 false never manual"), lower_case(call_.variable("UV_PYTHON_DOWNLOADS"))))
      fail_build(fmt::format("uv finds no Python {}, and may not download one", join(specifiers_, ", ")),
                 "error: No interpreter found", "build on an image that has that Python",
                 {HostPart::kPython});
    return download();
  }

  std::string download() const {
    for (const int minor : pythons_exporting("*", false) | std::views::reverse) {
      const int patch = patch_.value_or(newest_patch({minor}));
      const std::string release = fmt::format("3.{}.{}", minor, patch);
      if (!admits_release(release)) continue;
      Stage& stage = call_.stage;
      const std::string prefix = fmt::format("{}/cpython-{}-linux-{}-gnu", managed_folder(), release,
                                             stage.image.start.architecture);
      call_.need_to_write(prefix);
      stage.make_folders(prefix, call_.user);
      add_named_python(stage, {.prefix = prefix, .version = {minor}, .patch = patch, .is_standalone = true});
      stage.note_origin(prefix);
      add_once(stage.image.assumptions,
               fmt::format("uv downloads Python {} at line {}", release, stage.at.line));
      return fmt::format("{}/bin/python3.{}", prefix, minor);
    }
    throw NotFollowed{"which Python uv would download is not known"};
  }

 private:
  bool admits_release(const std::string& release) const {
    return std::ranges::all_of(specifiers_,
                               [&](const std::string& each) { return version_satisfies(release, each); });
  }

  std::string managed_folder() const {
    const std::string data = call_.variable("XDG_DATA_HOME", call_.variable("HOME") + "/.local/share");
    return call_.path(
        call_.line.value("-i --install-dir", call_.variable("UV_PYTHON_INSTALL_DIR", data + "/uv/python")));
  }

  const Call& call_;
  Strings specifiers_;
  std::string named_;
  std::optional<int> patch_;
};

// The project of a command, with the parts that it asks for.
class UvProject {
 public:
  explicit UvProject(Call& call) : call_(call), mirror(call.stage) {
    const CommandLine& line = call.line;
    root = folder_with(call, call.path(line.value("--project --directory")), "pyproject.toml");
    if (root.empty())
      fail_build("uv finds no pyproject.toml",
                 "error: No `pyproject.toml` found in current directory or any parent directory",
                 "copy it before this line");
    project = read(mirror.with_project(root));
    folder = root;
    for (const std::string& member :
         line.has("--package") ? workspace_members(*project.metadata) : Strings()) {
      if (pyproject_in(member).value().name == normal_project_name(line.value("--package")))
        folder = mirror.in_stage(member);
    }
    if (folder != root) project = read(mirror.with_project(folder));
    if (line.has("--package") && project.metadata->name != normal_project_name(line.value("--package")))
      throw NotFollowed{"the package that uv is to install is not among the files that are there"};
    if (line.has("--all-packages") && !project.metadata->name.empty() && !project.metadata->members.empty())
      throw NotFollowed{"uv's --all-packages is not followed"};
    if (!project.lock && (is_frozen() || call.is_on("--locked", "UV_LOCKED")))
      fail_build("uv is told to keep to uv.lock, which is not there",
                 "error: Unable to find lockfile at `uv.lock`", "copy it before this line");
    choose_parts();
  }

  Chosen choose(const InstallTarget& platform) {
    Chosen chosen = choose_packages(call_, mirror, project, platform);
    const auto is_outdated = [](const Diagnostic& each) { return each.rule == "lock-outdated"; };
    if (const auto found = std::ranges::find_if(chosen.doubts, is_outdated);
        found != chosen.doubts.end() && call_.is_on("--locked", "UV_LOCKED"))
      fail_build(found->message, "The lockfile at `uv.lock` needs to be updated, but `--locked` was provided",
                 "run uv lock");
    if (is_frozen()) std::erase_if(chosen.doubts, is_outdated);
    const CommandLine& line = call_.line;
    std::erase(chosen.folders, folder);
    const bool skips_members = line.has("--no-install-workspace --no-emit-workspace");
    if (skips_members) {
      const Strings members = workspace_members(*project.metadata);
      std::erase_if(chosen.folders,
                    [&](const std::string& each) { return contains(members, mirror.with_project(each)); });
      std::erase_if(chosen.doubts, [](const Diagnostic& each) {
        return each.rule == "source-only" && each.concerns.empty() && each.cause.empty();
      });
    }
    const PyProject& own = *project.metadata;
    if (!skips_members && !line.has("--no-install-project --no-emit-project") && !own.name.empty() &&
        own.is_package && (own.has_build_system || own.has_uv_settings))
      chosen.folders.push_back(folder);
    for (const std::string& name : line.all("--no-install-package"))
      std::erase_if(chosen.wheels, [&](const InputPointer& wheel) {
        return wheel->to_install()->key() == normal_project_name(name);
      });
    return chosen;
  }

 private:
  bool is_frozen() const { return call_.is_on("--frozen", "UV_FROZEN"); }

  Project read(const std::string& place) const {
    auto found = call_.supplies.installer().read_project(place);
    if (!found || !found->metadata) throw NotFollowed{"its pyproject.toml names nothing to install"};
    if (found->lock && found->lock->tool != "uv") found->lock.reset();
    return std::move(*found);
  }

  void choose_parts() {
    const CommandLine& line = call_.line;
    const PyProject& metadata = *project.metadata;
    const OptionalParts& offered = project.offered;
    Strings groups = metadata.names_default_groups ? metadata.default_groups : Strings{"dev"};
    if (call_.is_on("--no-default-groups", "UV_NO_DEFAULT_GROUPS")) groups.clear();
    if (line.has("--all-groups") || (metadata.takes_all_groups && !line.has("--no-default-groups")))
      groups = offered.groups;
    for (const std::string& each : line.all("--group")) groups.push_back(normal_project_name(each));
    if (line.has("--dev")) groups.emplace_back("dev");
    if (call_.is_on("--no-dev", "UV_NO_DEV") && !line.has("--dev")) std::erase(groups, "dev");
    for (const std::string& each : line.all("--no-group")) std::erase(groups, normal_project_name(each));
    std::erase_if(groups, [&](const std::string& each) { return !contains(offered.groups, each); });
    project.taken = {line.has("--all-extras") ? offered.extras : Strings(), groups};
    for (const std::string& each : line.all("--extra")) {
      if (!contains(offered.extras, project.taken.extras.emplace_back(normal_project_name(each))))
        fail_build(fmt::format("the project has no extra {}", each));
    }
  }

  Call& call_;

 public:
  Mirror mirror;
  Project project;
  std::string root;    // of its workspace
  std::string folder;  // its own
};

}  // namespace

void uv_sync(Call& call) {
  UvProject uv(call);
  const std::string named = call.line.has("--active") ? call.variable("VIRTUAL_ENV") : "";
  const std::string given = named.empty() ? call.variable("UV_PROJECT_ENVIRONMENT", ".venv") : named;
  const std::string prefix = normal_path(given.starts_with('/') ? given : join_path(uv.root, given));
  const PythonRequest request(call, uv.root, uv.project.requires_python);
  if (!request.admits(prefix + "/bin/python")) {
    if (!call.stage.files().list(prefix).empty() &&
        !call.stage.files().resolve(prefix + "/pyvenv.cfg").is_file())
      throw NotFollowed{fmt::format("{} is no environment that uv can use", prefix)};
    const PythonPlace python = place_of_python(call.stage, request.find());
    call.need_to_write(prefix);
    call.stage.remove(prefix);
    write_venv(call.stage, prefix, python, {.has_pip = false}, call.user);
  }
  if (call.line.value("--link-mode", call.variable("UV_LINK_MODE")) == "symlink")
    throw NotFollowed{"links into uv's cache are not followed"};
  const PythonPlace place = place_of_python(call.stage, prefix + "/bin/python");
  const Chosen chosen = uv.choose(place.platform);
  if (call.line.role == "uv-sync" && !call.line.has("--inexact"))
    uninstall(call.stage, place, [](const std::string&) { return true; });
  install_wheels(call, chosen, place);
  for (const std::string& folder : chosen.folders)
    install_project(call, *pack_project(call, uv.mirror, folder), place,
                    !call.is_on("--no-editable", "UV_NO_EDITABLE"));
}

void uv_export(Call& call) {
  UvProject uv(call);
  const PythonPlace python =
      place_of_python(call.stage, PythonRequest(call, uv.root, uv.project.requires_python).find());
  export_packages(call, uv.choose(python.platform), call.line.value("-o --output-file"));
}

void uv_venv(Call& call) {
  const CommandLine& line = call.line;
  const std::string root = folder_with(call, call.path("."), "pyproject.toml");
  Strings specifiers;
  if (!root.empty() && !line.has("--no-project")) {
    const std::string path = join_path(root, "pyproject.toml");
    specifiers = {read_pyproject(path, without_byte_order_mark(call.read(path))).requires_python};
  }
  const std::string prefix = call.path(!line.operands.empty() ? line.operands[0]
                                       : root.empty()         ? ".venv"
                                                      : call.variable("UV_PROJECT_ENVIRONMENT", ".venv"));
  const PythonPlace python =
      place_of_python(call.stage, PythonRequest(call, call.path("."), specifiers).find());
  call.need_to_write(prefix);
  call.stage.remove(prefix);
  write_venv(call.stage, prefix, python,
             {line.has("--seed"), line.has("--system-site-packages"), false, line.has("--relocatable")},
             call.user);
}

void uv_python(Call& call) {
  for (const std::string& named : call.line.operands.empty() ? Strings{""} : call.line.operands) {
    const std::string path = PythonRequest(call, call.path("."), {}, named).download();
    call.stage.link(
        join_path(call.variable("UV_PYTHON_BIN_DIR", call.variable("HOME") + "/.local/bin"), base_name(path)),
        path, call.user);
  }
}

std::string python_of_uv_pip(Call& call) {
  const PythonRequest request(call, "/", {});
  if (!request.named_path().empty()) return request.named_path();
  if (call.is_on("--system", "UV_SYSTEM_PYTHON")) return request.find(true);
  if (call.line.is_module) return call.program;
  const std::string above = folder_with(call, call.path("."), ".venv/pyvenv.cfg");
  const std::string venv = call.variable("VIRTUAL_ENV", above.empty() ? "" : join_path(above, ".venv"));
  if (!venv.empty()) return venv + "/bin/python";
  // One that comes first on PATH counts too.
  if (std::string first = call.find_program("python3");
      call.line.has("--target --prefix") || (!first.empty() && place_of_python(call.stage, first).is_venv))
    return first;
  fail_build("uv finds no venv to install into", "error: No virtual environment found",
             "make one with uv venv, or give --system");
}

}  // namespace hostfit::builder
