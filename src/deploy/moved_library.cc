#include "deploy/moved_library.h"

#include "base/path.h"
#include "deploy/site_folders.h"
#include "target/denials.h"

namespace hostfit {
namespace {

// Linux builds read one from 3.11 on, by the name that they are started with and then by their real one.
std::string path_file_of(const Deployment& deployment) {
  const Interpreter& python = deployment.python()->interpreter;
  if (python.is_assumed() || python.version.minor < 11) return "";
  for (const std::string& program : {python.path, deployment.files().resolve(python.path).path}) {
    // A profile tells that it is there, and not what it holds.
    const Resolved found = deployment.files().resolve(program + "._pth");
    if (found.is_file() || (found.is_unseen() && deployment.target().profile)) return program + "._pth";
  }
  return "";
}

// Whether an entry of sys.path has the first module that CPython imports. One that is a file is a zip
// archive.
std::optional<bool> holds_library(const Strings& entries, const Deployment& deployment) {
  std::optional<bool> holds = false;
  for (const std::string& entry : entries) {
    const FileSystem& files = deployment.files();
    const std::string package = join_path(entry, "encodings");
    if (files.resolve(package).is_folder() || files.resolve(entry).is_file()) return true;
    if (is_surely_absent(package, deployment.target(), files)) continue;
    // A profile and a built-in image show only the folder of its extension modules.
    if (files.resolve(join_path(entry, "lib-dynload")).is_folder()) return true;
    holds.reset();
  }
  return holds;
}

Strings library_entries(const std::string& home, const Deployment& deployment) {
  const std::string version = deployment.python()->interpreter.version.text();
  Strings entries;
  for (const char* libraries : {"lib", "lib64"}) {
    const std::string stem = join_path(join_path(home, libraries), "python");
    append_to(entries, Strings{stem + replace_all(version, ".", "") + ".zip", stem + version});
  }
  return entries;
}

std::string taken_from(std::string_view folder, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : join_path(folder, path);
}

MovedLibrary moved_by_file(const std::string& path, const Deployment& deployment) {
  const std::optional<Bytes> text = deployment.files().read(path);
  if (!text) return {MovedLibrary::Kind::kUnfollowed, path};
  Strings entries;
  for (const std::string_view line : words(text->view(), "\n")) {
    const std::string_view entry = trim(cut(line, "#").first);
    if (!entry.empty() && !entry.starts_with("import "))
      entries.push_back(normal_path(taken_from(parent_path(path), entry)));
  }
  // An empty one makes its folder the home.
  if (text->size() == 0) entries = library_entries(std::string(parent_path(path)), deployment);
  return {holds_library(entries, deployment) == false ? MovedLibrary::Kind::kLost
                                                      : MovedLibrary::Kind::kUnfollowed,
          path};
}

}  // namespace

std::optional<MovedLibrary> moved_library(const Deployment& deployment) {
  if (!deployment.python()) return std::nullopt;
  if (const std::string path = path_file_of(deployment); !path.empty())
    return moved_by_file(path, deployment);
  const Target& target = deployment.target();
  const std::string variable = value_in(target.environment, "PYTHONHOME");
  if (variable.empty() || target.unknown_variables.contains("PYTHONHOME")) return std::nullopt;
  const FileSystem& files = deployment.files();
  const Interpreter& python = deployment.python()->interpreter;
  const std::string home = home_in_use(target, files, python);
  Strings entries = library_entries(home, deployment);
  const std::string listed = value_in(target.environment, "PYTHONPATH");
  for (const std::string_view entry : words(listed, ":"))
    entries.push_back(taken_from(target.working_folder, entry));
  const bool is_own = python.is_assumed() ? deployment.python()->is_open && home == "/usr"
                                          : files.resolve(home).path == home_of_interpreter(files, python);
  const std::optional<bool> holds = is_own ? true : holds_library(entries, deployment);
  if (holds == false) return MovedLibrary{MovedLibrary::Kind::kLost};
  // What follows a colon is the home of its extension modules.
  if (const auto [first, second] = cut(variable, ":"); !second.empty() && second != first)
    return MovedLibrary{MovedLibrary::Kind::kUnfollowed};
  return holds ? std::nullopt : std::optional(MovedLibrary{MovedLibrary::Kind::kUnseen});
}

}  // namespace hostfit
