#include "install/own_code.h"

#include <fmt/format.h>

#include "artifact/readers.h"
#include "base/path.h"
#include "tree/file_system.h"

namespace hostfit {
namespace {

// What setuptools leaves out when it looks for a project's modules by itself.
constexpr std::string_view kNotItsCode =
    "ci bin debian doc docs documentation manpages news newsfragments changelog test tests unit_test "
    "unit_tests "
    "example examples script scripts tools util utils python build dist venv env requirements tasks fabfile "
    "site_scons benchmark benchmarks exercise exercises htmlcov setup conftest noxfile toxfile pavement dodo "
    "manage "
    "conanfile hatch_build pdm_build";

// The modules of a package that servers are usually told to start. Its __init__.py is often empty.
constexpr std::string_view kStartModules = "main app application server wsgi asgi settings worker celery";

Strings script_modules(const PyProject* metadata) {
  Strings modules;
  if (metadata == nullptr) return modules;
  for (const auto& [name, function] : metadata->scripts) add_once(modules, trim(cut(function, ":").first));
  return modules;
}

class CodeFinder {
 public:
  CodeFinder(const FileTree& tree, std::string top) : tree_(tree), top_(std::move(top)) {}

  // Paths in the tree.
  Strings find(const PyProject* metadata, bool is_started, Strings& passed_over, bool& is_guessed) const {
    Strings folders = metadata != nullptr ? metadata->code_folders : Strings();
    append_to(folders, {"src", "."});
    Strings named = metadata != nullptr ? metadata->modules : Strings();
    Strings found = first_of(folders, named);
    // A src folder with an __init__.py is a package by that name.
    if (found.empty() && !is_package(below("src"))) found = modules_in(below(folders.front()), true);
    if (found.empty() && metadata != nullptr)
      found = first_of(folders, {replace_all(metadata->name, "-", "_")});
    if (found.empty()) {
      found = modules_in(top_, false);
      // Where something shows how it is started, the rest are its helpers, or scripts for development.
      const auto is_start = [&](const std::string& path) {
        return contains(start_modules_in(top_), path) || !start_modules_in(path).empty();
      };
      if (is_started && std::ranges::any_of(found, is_start)) {
        std::ranges::remove_copy_if(found, std::back_inserter(passed_over), is_start);
        std::erase_if(found, std::not_fn(is_start));
      } else {
        is_guessed = found.size() > 1;
      }
    }
    for (const std::string& path : is_started ? start_modules_in(top_) : Strings()) add_once(found, path);
    named.clear();
    for (const std::string& module : script_modules(metadata)) named.emplace_back(cut(module, ".").first);
    for (const std::string& path : first_of(folders, named)) add_once(found, path);
    return found;
  }

  Strings start_modules_in(const std::string& package) const {
    Strings paths;
    for (const std::string_view name : words(kStartModules)) {
      if (std::string path = fmt::format("{}/{}.py", package, name); tree_.entry(path).file)
        paths.push_back(std::move(path));
    }
    return paths;
  }

  bool has_native_sources() const {
    bool is_found = false;
    walk_tree(tree_, top_, [&](const std::string& path, const Entry&) {
      const std::string_view name = base_name(path);
      is_found |= contains(words(".c .cc .cpp .cxx .pyx .rs .cu .f90"),
                           name.substr(std::min(name.rfind('.'), name.size())));
      return !is_found && !name.starts_with('.') && !is_environment(path) &&
             !contains(words("build dist test tests docs examples node_modules"), name);
    });
    return is_found;
  }

 private:
  std::string below(std::string_view path) const { return normal_path(join_path(top_, path)); }
  bool is_package(const std::string& path) const {
    return tree_.entry(path + "/__init__.py").kind != Entry::Kind::kAbsent;
  }
  bool is_environment(const std::string& path) const {
    return tree_.entry(path + "/pyvenv.cfg").file ||
           tree_.entry(path + "/conda-meta").kind == Entry::Kind::kFolder;
  }
  bool holds_modules(const std::string& path, int depth) const {
    return tree_.entry(path).kind == Entry::Kind::kFolder &&
           std::ranges::any_of(tree_.list(path), [&](const std::string& name) {
             return name.ends_with(".py") || (depth > 0 && holds_modules(join_path(path, name), depth - 1));
           });
  }

  Strings first_of(const Strings& folders, const Strings& names) const {
    Strings found;
    for (const std::string& name : names) {
      for (const std::string& folder : name.empty() ? Strings() : folders) {
        const std::string path = below(join_path(folder, name));
        if (!is_within(path, top_) || path == top_ ||
            (!holds_modules(path, 2) && !tree_.entry(path + ".py").file))
          continue;
        add_once(found, holds_modules(path, 2) ? path : path + ".py");
        break;
      }
    }
    return found;
  }

  // Beside a project's other files, a folder without an __init__.py is data or scripts, unless a server can
  // start it.
  Strings modules_in(const std::string& folder, bool holds_only_code) const {
    Strings found;
    if (!is_within(folder, top_) || (holds_only_code && folder == top_) ||
        tree_.entry(folder).kind != Entry::Kind::kFolder)
      return found;
    for (const std::string& name : tree_.list(folder)) {
      const std::string path = join_path(folder, name),
                        stem = name.ends_with(".py") ? name.substr(0, name.size() - 3) : name;
      if (stem.empty() || !std::ranges::all_of(stem, in_word) || stem.starts_with("__") ||
          stem.starts_with("test_") || (!holds_only_code && contains(words(kNotItsCode), stem)))
        continue;
      if (stem != name || is_package(path) ||
          (holds_only_code ? holds_modules(path, 2) : !start_modules_in(path).empty()))
        found.push_back(path);
    }
    return found;
  }

  const FileTree& tree_;
  std::string top_;
};

// What importlib.metadata finds of it, and the commands that an installer would write.
InputPointer metadata_input(const std::string& given, const Distribution& project,
                            const PyProject& metadata) {
  const auto tree = std::make_shared<MemoryTree>();
  const std::string version = project.version.empty() ? "0" : project.version;
  const std::string folder =
      fmt::format("{}-{}.dist-info/", replace_all(project.name, "-", "_"), replace_all(version, "/", ""));
  tree->add_file(folder + "METADATA",
                 file_of_bytes(Bytes(
                     fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", project.name, version))));
  std::string scripts = "[console_scripts]\n";
  for (const auto& [name, function] : metadata.scripts) scripts += fmt::format("{} = {}\n", name, function);
  tree->add_file(folder + "entry_points.txt", file_of_bytes(Bytes(scripts)));
  return std::make_shared<const Input>(empty_layout(given, tree));
}

}  // namespace

PackedCode packed_code(const FileTree& tree, const std::string& top, PyProject metadata) {
  const CodeFinder finder(tree, top);
  // A build does not look at what its commands need.
  metadata.scripts.clear();
  Strings passed_over;
  bool is_guessed = false;
  return {finder.find(&metadata, false, passed_over, is_guessed),
          metadata.builds_native_code || (metadata.has_build_steps && finder.has_native_sources())};
}

OwnCode read_own_code(const std::string& folder, const PyProject* metadata, bool is_started,
                      Session& session) {
  const TreePointer tree = local_files(session);
  const std::string top = local_real_path(folder).substr(1);
  const CodeFinder finder(*tree, top);
  OwnCode code;
  std::map<std::string, Strings> by_site;
  Strings passed_over;
  for (const std::string& path : finder.find(metadata, is_started, passed_over, code.is_guessed)) {
    by_site[std::string(parent_path(path))].push_back(path);
    code.modules.push_back(normal_path(join_path(folder, path_below(path, top))));
  }
  for (const std::string& path : passed_over)
    code.others.push_back(normal_path(join_path(folder, path_below(path, top))));
  const bool has_name = metadata != nullptr && !metadata->name.empty();
  const bool has_build_steps =
      metadata != nullptr ? metadata->has_build_steps : tree->entry(top + "/setup.py").file != nullptr;
  code.needs_compiling = (metadata != nullptr && metadata->builds_native_code) ||
                         (has_build_steps && finder.has_native_sources());
  Distribution project{.name = has_name ? metadata->name : std::string(base_name(top)),
                       .version = has_name ? metadata->version : ""};
  code.name = project.key();
  const std::string first_site = by_site.empty() ? "" : by_site.begin()->first;
  // What is not installed is started from its folder.
  if (is_started && (metadata == nullptr || !metadata->is_package) && !by_site.empty()) by_site[top];
  for (const auto& [site, modules] : by_site) {
    Input input{.given = folder,
                .mounts = {{.tree = tree, .scope = site, .top = site}},
                .sites = {site},
                .shows_paths_from_sites = true,
                .is_own_code = true,
                .may_lack_built_modules = has_build_steps};
    std::string record;
    for (const std::string& name : tree->list(site)) {
      if (!contains(modules, join_path(site, name)))
        input.mounts[0].left_out.push_back(join_path(site, name));
    }
    walk_tree(*tree, site, [&](const std::string& path, const Entry& entry) {
      if (contains(input.mounts[0].left_out, path) && !contains(passed_over, path)) return false;
      if (entry.file && !has_text(path, ".so")) record += fmt::format("{},,\n", path_below(path, site));
      return base_name(path) != "__pycache__" && base_name(path) != "node_modules";
    });
    project.record = file_of_bytes(Bytes(record));
    const bool is_first = site == first_site;
    if (is_first) input.distributions = {project};
    if (is_first) input.entry_modules = script_modules(metadata);
    for (const std::string& package : is_started ? modules : Strings()) {
      for (const std::string& path : finder.start_modules_in(package)) {
        add_once(input.entry_modules,
                 replace_all(path_below(path.substr(0, path.rfind('.')), site), "/", "."));
        code.modules.push_back(normal_path(join_path(folder, path_below(path, top))));
      }
    }
    input.contents = contents_of(input, session);
    code.inputs.push_back(std::make_shared<const Input>(std::move(input)));
  }
  if (has_name && metadata->is_package) code.inputs.push_back(metadata_input(folder, project, *metadata));
  return code;
}

}  // namespace hostfit
