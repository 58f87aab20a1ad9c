#include "install/project_files.h"

#include <filesystem>
#include <set>

#include "base/encoding.h"
#include "base/path.h"

namespace hostfit {
namespace {

Strings names_in_folder(const std::string& folder) {
  Strings names;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

// "dev" of requirements-dev.txt and dev-requirements.txt. Nothing for another name.
std::optional<std::string> group_of(std::string_view name) {
  const std::string stem =
      normal_project_name(name.substr(0, name.size() - std::min<size_t>(name.size(), 4)));
  if (!lower_case(name).ends_with(".txt")) return std::nullopt;
  if (stem.starts_with("requirements-")) return std::string(cut(stem, "-").second);
  return stem.ends_with("-requirements") ? std::optional(stem.substr(0, stem.rfind('-'))) : std::nullopt;
}

}  // namespace

Strings ProjectFiles::all() const {
  Strings paths = conda;
  for (const LockFile& lock : locks) paths.push_back(lock.path);
  if (!requirements.empty()) paths.push_back(requirements);
  append_to(paths, built);
  return paths;
}

ProjectFiles find_project_files(const std::string& folder) {
  ProjectFiles found;
  const Strings names = names_in_folder(folder);
  // In any letter case, as a checkout from another system may have it.
  const auto path_of = [&](std::string_view wanted) {
    const auto name =
        std::ranges::find(names, wanted, [](const std::string& each) { return lower_case(each); });
    return name == names.end() ? "" : normal_path(join_path(folder, *name));
  };
  found.locks = {{path_of("uv.lock"), InstallerKind::kUv},
                 {path_of("poetry.lock")},
                 {path_of("pdm.lock")},
                 {path_of("pipfile.lock")},
                 {path_of("pylock.toml"), std::nullopt, true}};
  std::erase_if(found.locks, [](const ProjectFiles::LockFile& lock) { return lock.path.empty(); });
  for (const char* name : {"pixi.lock", "conda-lock.yml", "environment.yml", "environment.yaml"})
    found.conda.push_back(path_of(name));
  std::erase(found.conda, "");

  for (const std::string& name : names) {
    if (const auto group = group_of(name)) found.groups[*group] = normal_path(join_path(folder, name));
    const bool is_output = name == "dist" || name == "wheelhouse";
    if (names_wheel(name) ||
        (is_output && std::ranges::any_of(names_in_folder(join_path(folder, name)), names_wheel)))
      found.built.push_back(normal_path(join_path(folder, name)));
    found.holds_packages |= name.ends_with(".whl") || name.ends_with(".conda") || name.ends_with(".deb") ||
                            name.ends_with(".rpm");
  }
  for (const std::string& name : names_in_folder(join_path(folder, "requirements"))) {
    if (name.ends_with(".txt"))
      found.groups[normal_project_name(cut(name, ".txt").first)] =
          normal_path(join_path(folder, "requirements/" + name));
  }
  for (const std::string& path : {path_of("setup.cfg"), path_of("setup.py")}) {
    if (is_local_file(path) && has_text(read_text_file(path), "install_requires")) found.setup = path;
  }
  found.requirements = path_of("requirements.txt");
  for (const char* group : {"production", "prod", "main", "base"}) {
    if (!found.requirements.empty() || !found.groups.contains(group)) continue;
    found.requirements = found.groups.extract(group).mapped();
  }
  if (found.requirements.empty()) found.requirements = path_of("requirements.in");
  return found;
}

bool is_installed_folder(const std::string& folder) {
  return std::ranges::any_of(names_in_folder(folder), [](const std::string& name) {
    return name == "pyvenv.cfg" || name == "conda-meta" || name.ends_with(".dist-info");
  });
}

bool is_local_file(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent);
}

std::string python_named_in(std::string_view text) {
  for (const std::string_view line : words(text, "\r\n")) {
    const std::string name = lower_case(trim(cut(line, "#").first));
    if (name.empty()) continue;
    // pyenv's "3.12.3/envs/app", and uv's "cpython-3.12.3-linux-x86_64-gnu" or "python3.12".
    const size_t start = std::min(name.find("3."), name.size());
    const std::string_view kind = trim(std::string_view(name).substr(0, start), "-@");
    const std::string version = name.substr(start, name.find_first_not_of("0123456789.t", start) - start);
    return contains(Strings{"", "python", "cpython"}, kind) && python_version_after("3.", version) ? version
                                                                                                   : "";
  }
  return "";
}

std::vector<LockedPackage> sources_without_wheels(const std::string& folder) {
  std::set<std::string> built;
  std::vector<LockedPackage> sources;
  for (const std::string& name : names_in_folder(folder)) {
    if (name.ends_with(".whl")) built.insert(normal_project_name(cut(name, "-").first));
    const std::string_view stem = cut(name, ".tar.gz").first;
    const size_t joint = stem.rfind('-');
    if (name.ends_with(".tar.gz") && joint != std::string_view::npos &&
        parse_project_version(stem.substr(joint + 1))) {
      sources.push_back({.name = normal_project_name(stem.substr(0, joint)),
                         .version = std::string(stem.substr(joint + 1)),
                         .has_source = true});
    }
  }
  std::erase_if(sources,
                [&](const LockedPackage& each) { return built.empty() || built.contains(each.name); });
  return sources;
}

}  // namespace hostfit
