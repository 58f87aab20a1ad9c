#include "api/inside_image.h"

#include "artifact/readers.h"
#include "base/error.h"
#include "base/path.h"
#include "deploy/site_folders.h"
#include "target/python_probe.h"

namespace hostfit {
namespace {

Interpreter interpreter_of(const Target& image, const FileSystem& files) {
  const bool by_path = has_text(image.python, "/");
  for (const std::string& path : by_path ? Strings{image.python} : interpreter_paths(image, files)) {
    const auto found = probe_interpreter(files, path);
    if (found && (by_path || image.python.empty() || image.python.ends_with(found->version.text())))
      return *found;
  }
  fail("nothing to check: as an image it holds no Python {}; any other tar archive must be unpacked first",
       image.python.empty() ? "3" : image.python);
}

// sys.path without the standard library, as real paths.
Strings import_folders(const Target& image, const FileSystem& files, const Interpreter& python,
                       const std::string& prefix) {
  const std::string listed = value_in(image.environment, "PYTHONPATH");
  Strings folders = {image.working_folder};
  for (const std::string_view folder : words(listed, ":"))
    folders.push_back(folder.starts_with('/') ? std::string(folder)
                                              : join_path(image.working_folder, folder));
  std::ranges::move(site_folders(image, files, python, prefix), std::back_inserter(folders));
  Strings real;
  for (const std::string& folder : folders) {
    if (const Resolved found = files.resolve(folder); found.is_folder() && found.path != "/")
      add_once(real, found.path);
  }
  return real;
}

Artifact installed_in(Target& image, Session& session) {
  const FileSystem files(image.files);
  const Interpreter python = interpreter_of(image, files);
  image.python = python.path;
  const std::string prefix = files.resolve(parent_path(parent_path(python.path))).path;
  Artifact artifact{.subject = "what is installed"};
  for (const std::string& folder : import_folders(image, files, python, prefix)) {
    artifact.inputs.push_back(std::make_shared<const Input>(read_installed_site(
        image.name + ":" + folder, image.files, folder.substr(1), python.version, session)));
  }
  if (artifact.inputs.empty()) fail("nothing to check: {} has no packages", python.path);
  return artifact;
}

}  // namespace

bool is_about_an_image(const CheckRequest& request) {
  return request.paths.size() == 1 && kind_of_path(request.paths.front()) == Target::Kind::kImage;
}

Assessments check_inside_image(const CheckRequest& request, const TargetCheck& check, Session& session,
                               std::vector<InputError>& errors) {
  if (!request.targets.empty())
    fail("{} is an image, which is its own target; leave out --target", request.paths.front());
  const TargetSource source = find_targets(request.paths, request.overrides, session).front();

  try {
    Target image = source.open(nullptr).value();
    const Artifact artifact = installed_in(image, session);
    return {check(artifact, image)};
  } catch (const Error& error) {
    errors.push_back({source.name, error.what()});
  }
  return {};
}

}  // namespace hostfit
