// The projects whose files lie in a stage.
#include <fmt/format.h>

#include "base/path.h"
#include "base/sha256.h"
#include "builder/python_packages.h"
#include "builder/run_line.h"
#include "start/exec.h"

namespace hostfit::builder {
namespace {

constexpr size_t kDeepestProject = 6;
constexpr std::string_view kManifests =
    "pyproject.toml uv.lock poetry.lock uv.toml .python-version setup.py pdm_build.py";

// A list of packages leaves out those below them.
bool is_packed(const PyProject& metadata, const std::string& name, const Entry& entry, bool takes_data) {
  if (base_name(name) == "__pycache__" || (!takes_data && entry.file && !name.ends_with(".py"))) return false;
  if (metadata.listed_packages.empty() || !name.ends_with(".py") || !has_text(name, "/") ||
      entry.kind == Entry::Kind::kFolder)
    return true;
  return contains(metadata.listed_packages, replace_all(parent_path(name), "/", "."));
}

// Every folder that matches, where setuptools is told to search.
Strings searched_packages(const FileTree& tree, const std::string& top, const PyProject& metadata) {
  Strings found;
  for (const std::string& below : metadata.code_folders.empty() ? Strings{"."} : metadata.code_folders) {
    const std::string folder = normal_path(join_path("/" + top, below)).substr(1);
    for (const std::string& name :
         tree.entry(folder).kind == Entry::Kind::kFolder ? tree.list(folder) : Strings()) {
      const auto matches = [&](const std::string& pattern) {
        return matches_pattern(cut(pattern, ".").first, name);
      };
      if (tree.entry(join_path(folder, name)).kind == Entry::Kind::kFolder && !has_text(name, ".") &&
          std::ranges::any_of(metadata.found_packages, matches))
        add_once(found, join_path(folder, name));
    }
  }
  return found;
}

// Unless it is told which, a build looks for the module that is named like the project. setuptools takes any
// one, or all in src.
bool may_be_refused(const PyProject& metadata, const Strings& modules, bool is_setuptools) {
  if (!metadata.modules.empty() || !metadata.found_packages.empty()) return modules.empty() && !is_setuptools;
  const auto is_package = [](const std::string& path) {
    return !path.ends_with(".py") && base_name(parent_path(path)) != "src";
  };
  if (is_setuptools)
    return metadata.code_folders.empty() && !metadata.has_build_steps &&
           std::ranges::count_if(modules, is_package) > 1;
  return !metadata.build_backend.starts_with("pdm") &&
         std::ranges::none_of(modules, [&](const std::string& path) {
           return normal_project_name(cut(base_name(path), ".").first) == metadata.name;
         });
}

}  // namespace

std::string Mirror::with_file(const std::string& path) {
  if (const auto bytes = written_.insert(path).second ? stage_.files().read(path) : std::nullopt) {
    scratch_.write(normal_path(path).substr(1), bytes->view());
    digests_ += path + sha256_of(bytes->view());
  }
  return place_of(path);
}

// A workspace and its other projects may lie anywhere below the same top folder.
std::string Mirror::with_project(const std::string& folder) {
  const std::string top(cut(std::string_view(folder).substr(1), "/").first);
  const std::string start =
      contains(words("usr var home"), top) ? std::string(parent_path(folder)).substr(1) : top;
  scratch_.write(join_path(folder, ".keep").substr(1), "");
  walk_tree(*stage_.tree, start.empty() ? top : start, [&](const std::string& path, const Entry& entry) {
    const std::string_view name = base_name(path);
    if (entry.file && contains(words(kManifests), name)) with_file("/" + path);
    return is_within(folder, "/" + path) ||
           (!name.starts_with('.') && split(path, "/").size() < kDeepestProject &&
            !contains(words("usr var etc proc site-packages dist-packages node_modules"), name));
  });
  return place_of(folder);
}

std::string Mirror::with_wheels(const std::string& folder) {
  scratch_.write(join_path(folder, ".keep").substr(1), "");
  const FileSystem files = stage_.files();
  for (const std::string& name : files.list(folder)) {
    const FilePointer file = files.resolve(join_path(folder, name)).entry.file;
    if (names_wheel(name) && !std::dynamic_pointer_cast<const LocalProject>(file))
      with_file(join_path(folder, name));
  }
  return place_of(folder);
}

std::string Mirror::in_stage(const std::string& path) const {
  if (!is_within(path, scratch_.path()))
    throw NotFollowed{"a project that it depends on lies outside its folder"};
  return "/" + std::string(path_below(path, scratch_.path()));
}

std::string LocalProject::stem() const {
  return fmt::format("{}-{}", replace_all(metadata.name, "-", "_"),
                     metadata.version.empty() ? "0" : replace_all(metadata.version, "/", ""));
}

std::shared_ptr<const LocalProject> pack_project(const Call& call, Mirror& mirror,
                                                 const std::string& folder) {
  const FileSystem files = call.stage.files();
  const auto project = std::make_shared<LocalProject>();
  project->metadata = pyproject_in(mirror.with_project(folder)).value();
  project->folder = files.resolve(folder).path;
  const PyProject& metadata = project->metadata;
  const bool is_setuptools =
      metadata.build_backend.empty() || metadata.build_backend.starts_with("setuptools");
  for (const std::string& name : is_setuptools ? Strings() : metadata.read_by_build) {
    if (files.resolve(join_path(folder, name)).error != 0)
      fail_build(
          fmt::format("the build of {} reads {}, which is not there", metadata.name, join_path(folder, name)),
          "", "copy it before this line");
  }
  PackedCode code = packed_code(*call.stage.tree, project->folder.substr(1), metadata);
  if (!metadata.found_packages.empty()) {
    std::erase_if(code.modules, [&](const std::string& path) {
      return !path.ends_with(".py") || metadata.modules.empty();
    });
    append_to(code.modules, searched_packages(*call.stage.tree, project->folder.substr(1), metadata));
  }
  const bool takes_data =
      !is_setuptools || metadata.has_build_steps || has_text(metadata.text, "package-data") ||
      files.resolve(folder + "/MANIFEST.in").error == 0 || files.resolve(folder + "/setup.cfg").error == 0;
  const auto add_remark = [&](Diagnostic finding, Remark::Kind kind = Remark::Kind::kPackages) {
    finding.source = call.stage.at;
    project->remarks.push_back({kind, "", std::move(finding), call.stage.libc_version()});
  };
  if (metadata.has_own_file_list) {
    add_remark(not_followed(fmt::format("which files the build of {} takes is not followed", metadata.name)));
  } else if (may_be_refused(metadata, code.modules, is_setuptools)) {
    add_remark(not_followed(fmt::format("the build of {} may not know which code in {} to take, and stop",
                                        metadata.name, folder)));
  }
  if (metadata.has_unknown_dependencies)
    add_remark(unbuilt_project(metadata.name, "tells its dependencies only to its build"));
  if (code.needs_compiling) {
    add_remark(unbuilt_project(metadata.name, "has code to compile"));
    add_remark({}, Remark::Kind::kCompiled);
  }
  for (const std::string& module : code.modules) {
    project->modules.push_back("/" + module);
    const auto add = [&](const std::string& path, const Entry& entry) {
      const std::string name(path_below(path, parent_path(module)));
      if (!is_packed(metadata, name, entry, takes_data)) return false;
      project->members.push_back({name, entry});
      return true;
    };
    if (const Entry top = call.stage.tree->entry(module);
        add(module, top) && top.kind == Entry::Kind::kFolder)
      walk_tree(*call.stage.tree, module, add);
  }
  return project;
}

}  // namespace hostfit::builder
