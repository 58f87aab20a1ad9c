#include "deploy/installed_packages.h"

#include "artifact/readers.h"
#include "base/path.h"
#include "deploy/site_folders.h"

namespace hostfit {

Strings import_folders(const Target& target, const Interpreter& python, bool is_default) {
  const FileSystem files(target.files);
  const std::string listed = value_in(target.environment, "PYTHONPATH");
  Strings folders;
  if (is_default) folders.push_back(target.working_folder);
  for (const std::string_view folder : words(is_default ? listed : std::string_view(), ":"))
    folders.push_back(folder.starts_with('/') ? std::string(folder)
                                              : join_path(target.working_folder, folder));
  const std::string prefix = files.resolve(parent_path(parent_path(python.path))).path;
  std::ranges::move(site_folders(target, files, python, prefix), std::back_inserter(folders));
  Strings real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder() && found.path != "/")
      add_once(real, found.path);
  }
  return real;
}

Artifact installed_for(const Target& target, const Interpreter& python, const Strings& folders,
                       Session& session) {
  // The launches of a start and the check of its packages share what is read, and so what is followed.
  struct Sites {
    std::mutex lock;
    std::map<std::tuple<TreePointer, std::string, PythonVersion>, InputPointer> known;
  };
  auto& sites = memo_of<Sites>(session);
  Artifact artifact{.subject = "what is installed"};
  const auto add_site = [&](const TreePointer& tree, const std::string& folder) {
    const std::scoped_lock lock(sites.lock);
    InputPointer& known = sites.known[{tree, folder, python.version}];
    if (!known)
      known = std::make_shared<const Input>(
          read_installed_site(target.name + ":" + folder, tree, folder.substr(1), python.version, session));
    artifact.inputs.push_back(known);
  };
  for (const std::string& folder : folders) add_site(target.files, folder);
  // An import can still be tried, and fail.
  if (artifact.inputs.empty()) add_site(std::make_shared<MemoryTree>(), "/none");
  add_linked_inputs(artifact);
  return artifact;
}

}  // namespace hostfit
