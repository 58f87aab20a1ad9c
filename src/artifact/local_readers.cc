// The layouts of files and folders that are judged where they lie.
#include "artifact/readers.h"
#include "base/path.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

bool holds(const FileTree& tree, const std::string& folder, const char* name) {
  return tree.entry(join_path(folder, name)).kind != Entry::Kind::kAbsent;
}

Mount in_place(const TreePointer& tree, const std::string& folder) {
  return {.tree = tree, .scope = folder, .top = folder};
}

bool is_closed(const FileTree& tree, const std::string& prefix) {
  const FilePointer settings = tree.entry(join_path(prefix, "pyvenv.cfg")).file;
  if (!settings) return holds(tree, prefix, "conda-meta");
  const std::string text = replace_all(lower_case(settings->read().view()), " ", "");
  return has_text(text, "include-system-site-packages=false");
}

std::optional<Input> environment_layout(const std::string& given, const TreePointer& tree,
                                        const std::string& prefix) {
  if (!holds(*tree, prefix, "pyvenv.cfg") && !holds(*tree, prefix, "conda-meta") &&
      !holds(*tree, prefix, "bin/python3"))
    return std::nullopt;
  const Strings sites = site_packages_in(*tree, prefix);
  if (sites.empty()) return std::nullopt;
  const auto python = python_version_after("python3.", base_name(parent_path(sites.front())));
  return Input{.given = given,
               .mounts = {in_place(tree, sites.size() == 1 ? sites.front() : prefix)},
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

Input read_elf_file(const std::string& given, const std::string& path, Session& session) {
  Input input{
      .given = given,
      .mounts = {{.tree = local_files(session), .scope = path, .top = std::string(parent_path(path))}},
      .entry_points = EntryPoints::kNamedFile};
  input.contents = contents_of(input, session);
  input.needs_python = input.has_extensions();
  return input;
}

Folder read_folder(const std::string& given, const std::string& path, Session& session) {
  const TreePointer tree = local_files(session);
  Input input = environment_layout(given, tree, path)
                    .value_or(Input{.given = given,
                                    .mounts = {in_place(tree, path)},
                                    .sites = {path},
                                    .shows_paths_from_sites = true});
  // A package is imported from the folder above it.
  std::string& site = input.sites[0];
  while (!site.empty() && holds(*tree, site, "__init__.py")) site = std::string(parent_path(site));
  if (site != path && !input.environment) site = site_above_namespaces(tree, site);
  input.distributions = distributions_in(*tree, input.sites);
  input.contents = contents_of(input, session);

  if (!may_hold_wheels(input, path)) return {std::move(input)};
  if (!input.has_python_sources() && !input.has_extensions()) {
    input.sites.clear();
    input.entry_points = EntryPoints::kEachFile;
    input.needs_python = false;
  }
  return {std::move(input), true};
}

Input read_installed_site(const std::string& given, const TreePointer& image, const std::string& site,
                          PythonVersion python, Session& session) {
  Input input{.given = given,
              .mounts = {in_place(image, site)},
              .sites = {site},
              .distributions = read_distributions(*image, site),
              .environment = Input::PythonEnvironment{site, python}};
  input.contents = contents_of(input, session);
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
