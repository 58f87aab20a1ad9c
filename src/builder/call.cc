#include "builder/call.h"

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/limits.h"
#include "base/path.h"
#include "start/exec.h"
#include "target/denials.h"

namespace hostfit::builder {

std::string Call::path(const std::string& given) const {
  const shell::Text whole = context.absolute({given.empty() ? "." : given});
  if (!whole.is_known())
    throw NotFollowed{fmt::format("the folder in which {} runs is not known", line.name)};
  return normal_path(whole.text);
}

std::string Call::variable(const std::string& name, const std::string& otherwise) const {
  const shell::Text value = context.value_of(name);
  if (!value.is_known())
    throw NotFollowed{fmt::format("the value of {} for {} is not known", name, line.name)};
  if (!value.text.empty()) return value.text;
  return stage.pip_settings.contains(name) ? stage.pip_settings.at(name) : otherwise;
}

bool Call::is_on(std::string_view spellings, const std::string& name) const {
  return line.has(spellings) || contains(words("1 true yes on y t"), lower_case(variable(name)));
}

std::string Call::find_program(const std::string& name) const {
  if (has_text(name, "/")) return path(name);
  FileSystem files = stage.files();
  files.set_user(user);
  std::string possible;
  const std::string folders = variable("PATH", std::string(shell::kUsualPath));
  for (const std::string_view folder : split(folders, ":")) {
    const std::string candidate = path(join_path(folder, name));
    const Resolved found = files.resolve(candidate);
    if (start::is_listed(files, candidate) && !found.is_folder() &&
        files.allows(found.entry, Access::kExecute))
      return candidate;
    if (found.is_unseen() && possible.empty()) possible = candidate;
  }
  return possible;
}

void Call::need_root() const {
  if (!user.is_root())
    fail_build(fmt::format("{} needs root, and runs as user {}", line.name, user.id), "",
               "move it before the USER line");
}

bool Call::may_write(const std::string& path) const {
  FileSystem files = stage.files();
  files.set_user(user);
  Target bare;
  const bool is_folder = files.resolve(path).is_folder();
  return user.is_root() || denial_of(files.resolve(path).is_file() ? FileUse::kWrite : FileUse::kMakeFolders,
                                     is_folder ? path + "/<new>" : path, bare, files, false)
                                   .error == 0;
}

void Call::need_to_write(const std::string& path) const {
  if (!may_write(path))
    fail_build(fmt::format("{} runs as user {}, who may not write {}", line.name, user.id, path),
               "Permission denied", "move it before the USER line, or give the folder to the user first");
}

std::string Call::read(const std::string& path) const {
  if ((path == "/dev/stdin" || base_name(path) == "-") && input) return *input;
  const FileSystem files = stage.files();
  if (files.resolve(path).error != 0 && !is_within(path, "/dev") && base_name(path) != "-")
    fail_build(fmt::format("{} needs {}, which is not there", line.name, path), "",
               "copy it before this line");
  const std::optional<Bytes> bytes = files.read(path);
  if (!bytes || bytes->size() > limits::kTextBytes)
    throw NotFollowed{fmt::format("what {} holds is not known", path)};
  return std::string(bytes->view());
}

}  // namespace hostfit::builder
