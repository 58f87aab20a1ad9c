#include "deploy/venv_interpreter.h"

#include <cerrno>

#include "base/limits.h"
#include "base/path.h"
#include "model/path_display.h"

namespace hostfit {
namespace {

// One that is there, whatever it leads to.
std::string link_of(const std::string& prefix, const FileSystem& files) {
  const std::string path = prefix + "/bin/python";
  return files.resolve(path + "3").error != 0 && files.link_at(path + "3").empty() ? path : path + "3";
}

}  // namespace

std::string interpreter_of_venv(const std::string& prefix, const FileSystem& files) {
  std::string path = link_of(prefix, files);
  for (int hops = 0; hops < limits::kSymlinkHops && path.starts_with(prefix); ++hops) {
    const std::string link = files.link_at(path);
    if (link.empty()) break;
    path = link.starts_with('/') ? link : normal_path(join_path(parent_path(path), link));
  }
  return path;
}

std::optional<BrokenVenv> broken_interpreter(const std::string& prefix, const FileSystem& files) {
  std::vector<PythonVersion> versions;
  for (const std::string& name : files.list(prefix + "/lib")) {
    if (const auto version = python_version_after("python3.", name)) versions.push_back(*version);
  }
  const std::string link = link_of(prefix, files);
  if (!files.resolve(prefix + "/pyvenv.cfg").is_file() || versions.empty() || files.link_at(link).empty())
    return std::nullopt;
  BrokenVenv broken{
      .link = link, .destination = interpreter_of_venv(prefix, files), .made_for = versions.front()};
  if (const int error = files.resolve(broken.destination).error; error != 0 && error != EACCES) return broken;
  const auto interpreter = probe_interpreter(files, broken.destination);
  if (!interpreter || contains(versions, interpreter->version)) return std::nullopt;
  broken.kind = BrokenVenv::Kind::kOtherVersion;
  broken.found = interpreter->version;
  return broken;
}

std::optional<BrokenVenv> moved_script(const std::string& prefix, const FileSystem& files) {
  if (!files.resolve(prefix + "/pyvenv.cfg").is_file()) return std::nullopt;
  for (const std::string& name : files.list(prefix + "/bin")) {
    const std::string script = join_path(prefix + "/bin", name);
    const Bytes bytes = files.link_at(script).empty() ? files.read(script).value_or(Bytes()) : Bytes();
    const auto line = words(cut(bytes.view().substr(0, limits::kPathBytes), "\n").first);
    if (line.empty() || !line[0].starts_with("#!/") || !base_name(line[0]).starts_with("python")) continue;
    const std::string named(line[0].substr(2));
    // One that is given by its path is taken to be deployed at that path.
    if (!is_within(join_path(kLocalMount, named), prefix) && files.resolve(named).error == ENOENT)
      return BrokenVenv{BrokenVenv::Kind::kMoved, script, named};
  }
  return std::nullopt;
}

}  // namespace hostfit
