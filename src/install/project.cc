#include "install/project.h"

#include <filesystem>

#include "base/encoding.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "install/project_files.h"
#include "install/untrusted_folders.h"
#include "tree/given_file.h"

namespace hostfit {
namespace {

bool is_named_like_requirements(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  return name.ends_with(".txt") || name.ends_with(".in") ||
         (name.starts_with("requirements") && name.ends_with(".lock"));
}

std::optional<std::string> as_text(std::string_view bytes) {
  const bool is_wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  if (bytes.size() > limits::kTextBytes || (!is_wide && bytes.find('\0') != std::string_view::npos))
    return std::nullopt;
  return without_byte_order_mark(bytes);
}

// Reports name a file as the user would.
std::string beside(const std::string& folder, std::string_view name) {
  return normal_path(join_path(folder, name));
}

class ProjectBuilder {
 public:
  ProjectBuilder(const ProjectReader& reader, const std::string& given)
      : reader_(reader), project_{.given = given, .folder = local_path_of(".", "")} {}

  std::optional<Project> of_file(const std::string& text) {
    const std::string& path = project_.given;
    const std::string folder(is_pipe(path) ? "." : parent_path(path));
    project_.files = {path};
    project_.metadata = read_script_metadata(path, text);
    if (project_.metadata) {
      take_script(folder);
    } else if (lower_case(base_name(path)) == "pyproject.toml" ||
               has_line_starting(text, {"[project]", "[tool.poetry]"})) {
      project_.metadata = read_pyproject(path, text);
      if (!describes_project(*project_.metadata))
        fail("it has neither [project] nor [tool.poetry], so it names nothing to install");
      return of_folder(folder);
    } else if (!take_conda(path, text) && !take_lock_file(folder, text)) {
      if (path.ends_with(".py"))
        fail(
            "it has no `# /// script` block that says what it needs; check its project's folder, or its "
            "environment with --script");
      refuse_listing(text);
      if (is_pipe(path) ? text.empty() || !is_utf8(text) : !is_named_like_requirements(path))
        return std::nullopt;
      distrust_folder(folder, reader_.fetcher);
      take_requirements(path, text);
      if (project_.requirements.requirements.empty()) fail("nothing to check: it holds no requirement");
    }
    return finish(folder);
  }

  std::optional<Project> of_folder(const std::string& named) {
    const std::string folder = project_.shown_folder = named.empty() ? "." : named;
    project_.folder = local_path_of(".", folder);
    if (!project_.metadata) take_metadata_in(folder);
    ProjectFiles found = find_project_files(folder);
    find_workspace();
    if (workspace_ && workspace_->folder != project_.folder && is_local_file(workspace_->folder + "/uv.lock"))
      found.locks.insert(found.locks.begin(), {workspace_->folder + "/uv.lock", InstallerKind::kUv});
    const bool has_manifest = project_.metadata || !found.locks.empty() || !found.conda.empty();
    project_.has_setup_needs = !found.setup.empty();
    if (!has_manifest && found.requirements.empty() && is_local_file(folder + "/Pipfile"))
      fail("it has a Pipfile and no Pipfile.lock; write one with pipenv lock");
    if (!has_manifest && ((found.requirements.empty() && found.setup.empty()) || found.holds_packages))
      return std::nullopt;
    if (!has_manifest && found.requirements.empty()) project_.files = {found.setup};
    distrust_folder(folder, reader_.fetcher);
    project_.has_own_code = true;
    take_best_of(found);
    for (const std::string& file : found.all()) {
      if (!contains(project_.files, file) && !contains(project_.requirements.files, file))
        project_.left_out_files.push_back(file);
    }
    return finish(folder);
  }

 private:
  static bool describes_project(const PyProject& metadata) {
    return !metadata.name.empty() || !metadata.members.empty();
  }

  // Errors name the file, unless it is the path given.
  template <typename Take>
  void take_file(const std::string& path, const Take& take) {
    try {
      add_once(project_.files, path);
      take(read_text_file(path));
    } catch (const Error& error) {
      fail("{}: {}", base_name(path), error.what());
    }
  }

  void take_metadata_in(const std::string& folder) {
    if (auto metadata = pyproject_in(folder); metadata && describes_project(*metadata)) {
      project_.metadata = std::move(metadata);
      add_once(project_.files, beside(folder, "pyproject.toml"));
    }
  }

  // The project itself, or the nearest one above it if that has it as a member.
  void find_workspace() {
    workspace_ = project_.metadata;
    if (!workspace_ || !workspace_->members.empty()) return;
    for (std::string_view above = project_.folder; above != "/";) {
      above = parent_path(above);
      if (!is_local_file(join_path(above, "pyproject.toml"))) continue;
      // A stranger's file, which may be damaged, matters only if it has a workspace.
      if (!has_text(read_text_file(join_path(above, "pyproject.toml")), "workspace")) return;
      auto root = pyproject_in(std::string(above));
      if (contains(workspace_members(*root), project_.folder)) workspace_ = std::move(root);
      distrust_folder(workspace_->folder, reader_.fetcher);
      return;
    }
  }

  // Its lock, else its conda environment, else its pyproject.toml with its requirements.
  void take_best_of(const ProjectFiles& found) {
    const std::optional<InstallerKind> named = reader_.choices.installer;
    for (const ProjectFiles::LockFile& each : found.locks) {
      if (named && !each.suits(*named)) continue;
      take_file(each.path, [&](const std::string& text) {
        const std::string folder(parent_path(each.path));
        const bool is_member = local_path_of(".", folder) != project_.folder;
        project_.lock = read_lock(text, folder, is_member ? project_.folder : "");
        if (!project_.lock) fail("it is named like a lock, and is none");
      });
      if (project_.lock->only_pins && !project_.metadata) refuse_old_lock();
      return;
    }
    for (const std::string& path : named ? Strings() : found.conda) {
      take_file(path, [&](const std::string& text) { take_conda(path, text); });
      if (project_.conda) return;
      std::erase(project_.files, path);
    }
    if (workspace_ &&
        uses_uv(workspace_->has_uv_settings || project_.metadata->has_uv_settings,
                workspace_->has_uv_sources) &&
        !project_.metadata->has_unknown_dependencies && project_.metadata->dependency_files.empty()) {
      project_.workspace = workspace_;
      // Then they are all that says what it needs.
      if (!project_.metadata->dependencies.empty() || !workspace_->members.empty()) return;
    }
    Strings files = {found.requirements};
    for (const std::string& name : project_.metadata ? project_.metadata->dependency_files : Strings())
      add_once(files, beside(std::string(parent_path(project_.metadata->path)), name));
    for (const auto& [group, path] : found.groups) {
      add_once(project_.offered.groups, group);
      if (contains(reader_.choices.parts.groups, group)) {
        files.push_back(path);
        continue;
      }
      const std::string text = read_text_file(path);
      for (const std::string_view line : words(text, "\r\n"))
        project_.optional_projects.push_back(parse_requirement(line).name);
    }
    for (const std::string& path : files) {
      if (!path.empty())
        take_file(path, [&](const std::string& text) {
          refuse_listing(text);
          take_requirements(path, text);
        });
    }
    for (const auto& [group, path] : found.groups) {
      if (contains(project_.requirements.files, path)) add_once(included_groups_, group);
    }
  }

  [[noreturn]] void refuse_old_lock() const {
    fail(
        "a lock of this age does not say on which platforms its packages are needed; keep it beside its "
        "pyproject.toml, or lock again with a current {}",
        project_.lock->tool);
  }

  // `is_meant` is whether the project shows that it is, and `is_needed` whether pip would take other wheels.
  bool uses_uv(bool is_meant, bool is_needed = false) {
    const bool is_there = is_needed || !find_program("uv", reader_.fetcher).empty();
    if (!reader_.choices.installer && is_meant && !is_there)
      add_once(project_.assumptions, "uv takes what pip does, since PATH has no uv to ask");
    if (reader_.choices.installer.value_or(is_meant && is_there ? InstallerKind::kUv : InstallerKind::kPip) ==
        InstallerKind::kUv)
      project_.installer = InstallerKind::kUv;
    return project_.installer == InstallerKind::kUv;
  }

  void take_script(const std::string& folder) {
    distrust_folder(folder, reader_.fetcher);
    project_.script = project_.given;
    const std::string lock = project_.given + ".lock";
    if (reader_.choices.installer != InstallerKind::kPip && is_local_file(lock)) {
      take_file(lock, [&](const std::string& text) { project_.lock = read_lock(text, folder); });
    } else {
      uses_uv(true, project_.metadata->has_uv_sources);
    }
  }

  // Its pyproject.toml has the default groups, and the indexes' names.
  bool take_lock_file(const std::string& folder, const std::string& text) {
    project_.lock = read_lock(text, folder);
    if (!project_.lock) return false;
    distrust_folder(folder, reader_.fetcher);
    project_.folder = local_path_of(".", folder);
    if (!project_.lock->tool.empty() && !project_.given.ends_with(".py.lock")) take_metadata_in(folder);
    if (project_.lock->only_pins && !project_.metadata) refuse_old_lock();
    return true;
  }

  bool take_conda(const std::string& path, const std::string& text) {
    project_.conda = read_conda_environment(path, text);
    if (!project_.conda) return false;
    const std::string folder(parent_path(path));
    distrust_folder(folder, reader_.fetcher);
    append_to(reader_.fetcher.secrets, project_.conda->secrets);
    project_.folder = local_path_of(".", folder);
    append_to(project_.offered.groups, project_.conda->groups());
    take_requirements(path, join(project_.conda->pip_lines, "\n"));
    return true;
  }

  void take_requirements(const std::string& path, const std::string& text) {
    const auto read_url = [&](const std::string& url, const RequirementSet& so_far) {
      IndexAccess access;
      access.add(so_far.options);
      append_to(reader_.fetcher.secrets, so_far.secrets);
      return reader_.pip.read_url(url, access);
    };
    project_.requirements.add(parse_requirements(text, path, {project_.folder, read_url}));
    uses_uv(is_written_by_uv(text));
  }

  void choose_parts() {
    const auto& metadata = project_.metadata;
    OptionalParts& offered = project_.offered;
    if (project_.lock) {
      for (const std::string& extra : project_.lock->offered.extras) add_once(offered.extras, extra);
      for (const std::string& group : project_.lock->offered.groups) add_once(offered.groups, group);
      project_.taken.groups = project_.lock->default_groups;
    }
    // A workspace whose root is no project installs all its members.
    std::vector<PyProject> roots;
    if (metadata) roots.push_back(*metadata);
    for (const std::string& member :
         project_.workspace && metadata->name.empty() ? workspace_members(*metadata) : Strings())
      roots.push_back(pyproject_in(member).value());
    // Other locks hold only the parts that they were asked for.
    if (!project_.lock || project_.lock->only_pins || project_.lock->tool == "uv" ||
        project_.lock->tool == "PDM") {
      for (const PyProject& root : roots) {
        for (const auto& [extra, lines] : root.extras) add_once(offered.extras, extra);
        for (const auto& [group, lines] : root.groups) add_once(offered.groups, group);
      }
    }
    if (metadata && (project_.workspace || (project_.lock && project_.lock->tool == "uv"))) {
      project_.taken.groups = metadata->takes_all_groups ? offered.groups : metadata->default_groups;
      std::erase(project_.taken.groups, "dev");
    }
    std::erase_if(offered.groups, [&](const std::string& group) {
      return contains(offered.extras, group) && project_.lock && project_.lock->tool == "PDM";
    });
    append_to(project_.taken.groups, included_groups_);
    for (const std::string& extra : reader_.choices.parts.extras) {
      if (contains(offered.extras, extra)) add_once(project_.taken.extras, extra);
    }
    for (const std::string& group : reader_.choices.parts.groups) {
      if (contains(offered.groups, group)) add_once(project_.taken.groups, group);
    }
    for (const PyProject& root : roots) {
      add_once(project_.requires_python, root.requires_python);
      for (const auto* lists : {&root.extras, &root.groups}) {
        for (const auto& [name, lines] : *lists) {
          for (const RequiredLine& line : lines) project_.optional_projects.push_back(line.name);
        }
      }
    }
  }

  Project finish(const std::string& folder) {
    choose_parts();
    if (project_.lock) add_once(project_.requires_python, project_.lock->requires_python);
    std::erase(project_.requires_python, "");
    for (const std::string& place :
         {folder, workspace_ && workspace_->folder != project_.folder ? workspace_->folder : folder}) {
      const std::string file = beside(place, ".python-version");
      if (!project_.python.empty() || project_.conda || !project_.script.empty() || !is_local_file(file))
        continue;
      project_.python = python_named_in(read_text_file(file));
      add_once(project_.python.empty() ? project_.left_out_files : project_.files, file);
    }
    if (project_.installer == InstallerKind::kUv || (project_.lock && project_.lock->tool == "uv"))
      project_.uv = read_uv_settings(workspace_ ? workspace_->folder : project_.folder,
                                     project_.script.empty() ? nullptr : &*project_.metadata);
    for (const std::string& file : project_.requirements.files) add_once(project_.files, file);
    append_to(reader_.fetcher.secrets, project_.requirements.secrets);
    return std::move(project_);
  }

  const ProjectReader& reader_;
  Project project_;
  std::optional<PyProject> workspace_;  // its root
  Strings included_groups_;             // whose files the others include
};

}  // namespace

std::optional<Project> ProjectReader::read(const std::string& path) const {
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable))
    return is_installed_folder(path) ? std::nullopt : ProjectBuilder(*this, path).of_folder(path);
  if (!is_pipe(path) && !is_local_file(path)) return std::nullopt;
  const auto text = as_text(read_given(path, fetcher.session).view());
  return text ? ProjectBuilder(*this, path).of_file(*text) : std::nullopt;
}

bool Project::hides_needs() const {
  const auto is_itself = [&](const RequiredLine& line) { return line.url == folder; };
  return (metadata ? metadata->has_unknown_dependencies : has_setup_needs) && !lock && !conda &&
         (requirements.requirements.empty() || std::ranges::any_of(requirements.requirements, is_itself));
}

std::string Project::label() const {
  return metadata && !metadata->name.empty() ? metadata->name : std::string(base_name(folder));
}

}  // namespace hostfit
