// The layouts of files and folders.
#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "packaging/venv_settings.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

bool holds(const FileTree& tree, const std::string& folder, const char* name) {
  return tree.entry(join_path(folder, name)).kind != Entry::Kind::kAbsent;
}

Mount narrowed(Mount place, const std::string& folder) {
  place.scope = place.top = folder;
  return place;
}

// Archives usually wrap all in one folder, which is named for the release.
std::string below_wrapper(const FileTree& tree) {
  const Strings names = tree.list("");
  const bool is_wrapped = names.size() == 1 && tree.entry(names[0]).kind == Entry::Kind::kFolder &&
                          !holds(tree, names[0], "__init__.py") &&
                          !contains(Strings{"usr", "opt", "bin", "lib"}, names[0]);
  return is_wrapped ? names[0] : "";
}

bool is_site(const FileTree& tree, const std::string& folder) {
  return std::ranges::any_of(tree.list(folder), [&](const std::string& name) {
    return name.ends_with(".dist-info") || name.ends_with(".py") ||
           holds(tree, join_path(folder, name), "__init__.py");
  });
}

bool is_closed(const FileTree& tree, const std::string& prefix) {
  const FilePointer settings = tree.entry(join_path(prefix, "pyvenv.cfg")).file;
  return settings ? !read_venv_settings(settings->read().view()).includes_system_sites
                  : holds(tree, prefix, "conda-meta");
}

std::optional<Input> environment_layout(const std::string& given, const Mount& place) {
  const TreePointer& tree = place.tree;
  const std::string& prefix = place.scope;
  if (!holds(*tree, prefix, "pyvenv.cfg") && !holds(*tree, prefix, "conda-meta") &&
      !holds(*tree, prefix, "bin/python3"))
    return std::nullopt;
  const Strings sites = site_packages_in(*tree, prefix);
  if (sites.empty()) return std::nullopt;
  const auto python = python_version_after("python3.", base_name(parent_path(sites.front())));
  return Input{.given = given,
               .mounts = {narrowed(place, sites.size() == 1 ? sites.front() : prefix)},
               .sites = sites,
               .environment = Input::PythonEnvironment{prefix, python, is_closed(*tree, prefix)}};
}

// Namespace packages have no __init__.py, so only an installer's traces show where they end.
std::string site_above_namespaces(const TreePointer& tree, const std::string& folder) {
  constexpr int kDeepest = 3;
  std::string_view above = folder;
  for (int depth = 0; depth <= kDeepest && !above.empty(); ++depth, above = parent_path(above)) {
    const auto is_metadata = [](const std::string& name) { return name.ends_with(".dist-info"); };
    if (above.ends_with("-packages") || std::ranges::any_of(FileSystem(tree).list(above), is_metadata))
      return std::string(above);
  }
  return folder;
}

// What is installed is not searched for wheels, since walking a large environment takes long.
bool may_hold_wheels(const Input& input, const std::string& folder) {
  const auto is_installed = [](const Distribution& each) { return each.record != nullptr; };
  const auto is_wheel = [](const std::string& name) { return name.ends_with(".whl"); };
  return input.sites[0] == folder && (std::ranges::none_of(input.distributions, is_installed) ||
                                      std::ranges::any_of(input.main_mount().tree->list(folder), is_wheel));
}

}  // namespace

Input read_elf_file(const std::string& given, Mount mount, Session& session) {
  mount.top = parent_path(mount.scope);
  Input input{.given = given, .mounts = {std::move(mount)}, .entry_points = EntryPoints::kNamedFile};
  input.contents = contents_of(input, session);
  input.needs_python = input.has_extensions();
  return input;
}

Folder read_folder(const std::string& given, const Mount& place, Session& session) {
  const TreePointer& tree = place.tree;
  const std::string& path = place.scope;
  Input input = environment_layout(given, place)
                    .value_or(Input{.given = given,
                                    .mounts = {narrowed(place, path)},
                                    .sites = {path},
                                    .shows_paths_from_sites = true});
  // A package is imported from the folder above it.
  std::string& site = input.sites[0];
  while (!site.empty() && holds(*tree, site, "__init__.py")) site = std::string(parent_path(site));
  if (site != path && !input.environment) site = site_above_namespaces(tree, site);
  input.distributions = distributions_in(*tree, input.sites);
  input.contents = contents_of(input, session);

  if (input.environment && input.lies_in_place()) follow_path_files(input, session);
  if (!may_hold_wheels(input, path)) return {std::move(input)};
  if (!input.has_python_sources() && !input.has_extensions()) {
    input.sites.clear();
    input.entry_points = EntryPoints::kEachFile;
    input.needs_python = false;
  }
  return {std::move(input), true};
}

Folder read_packed_folder(const std::string& given, const TreePointer& tree, Session& session) {
  const Mount place = made_up_place(given, tree, below_wrapper(*tree));
  if (holds(*tree, place.scope, "PKG-INFO"))
    fail("this is a source distribution, which hostfit does not build; give its wheel");
  if (environment_layout(given, place)) return read_folder(given, place, session);
  const bool is_for_root = place.scope.empty() && (holds(*tree, "", "usr") || holds(*tree, "", "opt"));
  Input input = programs_layout(given, is_for_root ? Mount{tree, Mount::Place::kRoot} : place, session);
  // Programs come with scripts of their own, which are no packages to import.
  const bool has_programs =
      std::ranges::count(input.native_files(), NativeFile::Kind::kProgram, &NativeFile::kind) != 0;
  const bool is_python = has_programs ? !read_distributions(*tree, place.scope).empty()
                                      : is_site(*tree, place.scope) || input.has_extensions();
  if (is_python && !is_for_root && input.sites.empty()) return read_folder(given, place, session);
  return {std::move(input), true};
}

Input programs_layout(const std::string& given, Mount mount, Session& session) {
  const TreePointer tree = mount.tree;
  Input input{.given = given, .entry_points = EntryPoints::kPrograms};
  for (const char* name : {"", "usr", "usr/local"}) {
    const std::string prefix = *name == 0 ? mount.scope : join_path(mount.scope, name);
    std::ranges::move(site_packages_in(*tree, prefix), std::back_inserter(input.sites));
    if (holds(*tree, prefix, "lib/python3/dist-packages"))
      input.sites.push_back(join_path(prefix, "lib/python3/dist-packages"));
  }

  input.needs_python = std::ranges::any_of(input.sites, [&](const std::string& site) {
    return std::ranges::any_of(tree->list(site),
                               [](const std::string& name) { return !name.starts_with("README"); });
  });
  input.distributions = distributions_in(*tree, input.sites);
  input.mounts = {std::move(mount)};
  input.contents = contents_of(input, session);
  return input;
}

Mount made_up_place(const std::string& given, TreePointer tree, const std::string& scope) {
  // It may end up on a search path.
  std::string name = given;
  std::ranges::replace_if(name, [](char c) { return !in_word(c) && c != '.' && c != '-'; }, '_');
  constexpr size_t kLongestName = 200;
  name.erase(0, name.size() - std::min(name.size(), kLongestName));
  return {std::move(tree), Mount::Place::kFolder, "/<" + name + ">", scope, scope};
}

Input empty_layout(const std::string& given, TreePointer tree) {
  return {.given = given,
          .mounts = {{std::move(tree), Mount::Place::kSitePackages}},
          .contents = Lazy<InputContents>([] { return InputContents(); })};
}

Input read_installed_site(const std::string& given, const TreePointer& image, const std::string& site,
                          PythonVersion python, Session& session) {
  Input input{.given = given,
              .mounts = {narrowed({image}, site)},
              .sites = {site},
              .distributions = read_distributions(*image, site),
              .environment = Input::PythonEnvironment{site, python, true}};
  follow_path_files(input, session);
  return input;
}

Strings site_packages_in(const FileTree& tree, const std::string& prefix) {
  Strings sites;
  const auto is_folder = [&](const std::string& path) {
    return tree.entry(path).kind == Entry::Kind::kFolder;
  };
  // Links are left out: lib64 is usually one to lib, and conda's python3.1 one to python3.1X.
  for (const char* libraries : {"lib", "lib64"}) {
    const std::string folder = join_path(prefix, libraries);
    if (!is_folder(folder)) continue;
    for (const std::string& name : tree.list(folder)) {
      const std::string python = join_path(folder, name);
      if (name.starts_with("python3") && is_folder(python) && is_folder(python + "/site-packages")) {
        sites.push_back(python + "/site-packages");
      }
    }
  }
  return sites;
}

std::vector<Distribution> distributions_in(const FileTree& tree, const Strings& sites) {
  std::vector<Distribution> all;
  for (const std::string& site : sites)
    std::ranges::move(read_distributions(tree, site), std::back_inserter(all));
  return all;
}

}  // namespace hostfit
