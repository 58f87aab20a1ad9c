#include "target/python_probe.h"

#include "base/path.h"

namespace hostfit {
namespace {

bool is_interpreter_name(std::string_view name) {
  if (name == "python3" || name == "python" || name == "platform-python") return true;
  const auto version = python_version_after("python3.", name);
  return version && name == "python" + version->text();
}

}  // namespace

Strings program_folders(const Target& target, const FileSystem& files) {
  const auto variable = [&](const char* name) { return value_in(target.environment, name); };
  Strings folders;
  for (const char* active : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (!variable(active).empty()) folders.push_back(variable(active) + "/bin");
  }
  const auto add_each_in = [&](const std::string& parent) {
    Strings names = files.list(parent);
    std::ranges::sort(
        names, [](const std::string& left, const std::string& right) { return VersionLess()(right, left); });
    for (const std::string& name : names) add_once(folders, join_path(parent, name) + "/bin");
  };
  const std::string search_path = variable("PATH");
  for (const std::string_view folder : words(search_path, ":")) {
    if (base_name(folder) != "shims") {
      add_once(folders, folder);
      continue;
    }
    // pyenv's shims are scripts that start one of its versions.
    const std::string pyenv(parent_path(folder));
    const std::string selected = variable("PYENV_VERSION") + " " + files.read_text(pyenv + "/version");
    for (const std::string_view name : words(selected, " :\n"))
      add_once(folders, join_path(pyenv + "/versions", name) + "/bin");
    add_each_in(pyenv + "/versions");
  }
  for (const char* folder :
       {"/usr/local/bin", "/usr/bin", "/bin", "/opt/conda/bin", "/var/lang/bin", "/usr/libexec"}) {
    add_once(folders, folder);
  }
  add_each_in("/opt/python");  // the manylinux images
  return folders;
}

std::optional<PythonVersion> version_by_name(const FileSystem& files, const std::string& path) {
  const auto version = python_version_after("python3.", base_name(files.resolve(path).path));
  return version ? version : python_version_after("python3.", base_name(path));
}

std::optional<Interpreter> probe_interpreter(const FileSystem& files, const std::string& path) {
  const FactsPointer facts = files.object(path);
  if (!facts || !facts->is_elf()) return std::nullopt;
  auto version = python_version_after(".cpython-3", facts->runtime.extension_suffix);
  for (const Dependency& dependency : facts->dependencies) {
    if (!version) version = python_version_after("libpython3.", base_name(dependency.name));
  }
  if (!version && facts->exports.has("Py_Initialize")) version = version_by_name(files, path);
  return version ? std::optional(Interpreter{*version, path}) : std::nullopt;
}

std::optional<int> patch_level(const FileSystem& files, const Interpreter& interpreter) {
  const FactsPointer program = interpreter.is_assumed() ? nullptr : files.object(interpreter.path);
  if (!program) return std::nullopt;
  const std::string prefix(parent_path(parent_path(files.resolve(interpreter.path).path)));
  for (const Dependency& dependency : program->dependencies) {
    if (!base_name(dependency.name).starts_with("libpython3.")) continue;
    for (const char* folder : {"lib", "lib64"}) {
      if (const FactsPointer library =
              files.object(join_path(join_path(prefix, folder), base_name(dependency.name))))
        return patch_in(library->runtime.library_version);
    }
  }
  return patch_in(program->runtime.library_version);
}

Strings interpreter_paths(const Target& target, const FileSystem& files) {
  Strings paths;
  Strings real_folders;
  for (const std::string& folder : program_folders(target, files)) {
    const Resolved real = files.resolve(folder);
    if (!real.is_folder() || contains(real_folders, real.path)) continue;
    real_folders.push_back(real.path);
    Strings names = files.list(folder);
    std::erase_if(names, std::not_fn(is_interpreter_name));
    // python3 is what people type; after it, the newest.
    std::ranges::sort(names, [](const std::string& left, const std::string& right) {
      return (left == "python3") != (right == "python3") ? left == "python3" : VersionLess()(right, left);
    });
    for (const std::string& name : names) paths.push_back(join_path(folder, name));
  }
  return paths;
}

}  // namespace hostfit
