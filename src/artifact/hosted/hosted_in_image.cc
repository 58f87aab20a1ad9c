#include "artifact/hosted/hosted_in_image.h"

#include "artifact/hosted/hosting.h"
#include "artifact/hosted/jars.h"
#include "base/path.h"

namespace hostfit {

void HostedInImage::note(const std::string& path, const Entry& entry) {
  if (entry.kind != Entry::Kind::kFile) return;
  if (is_named_like_jar(path)) jars_.push_back(path);
  if (!is_named_like_addon(path)) return;
  const std::string_view package = npm_package_around(path);
  addons_[std::string(parent_path(package.empty() ? path : package))].push_back(path);
}

Artifact HostedInImage::read(const std::string& name, const TreePointer& image, Session& session) const {
  Artifact artifact{.subject = "the native code for node and Java"};
  Strings jars = jars_;
  std::erase_if(jars, [&](const std::string& path) { return is_python_data({image}, path); });
  if (InputPointer input = read_jars_in(name, {image}, jars, nullptr, session))
    artifact.inputs.push_back(std::move(input));

  for (const auto& [folder, paths] : addons_) {
    const Mount mount{.tree = image, .top = folder};
    InputContents contents;
    for (const std::string& path : paths) {
      const FilePointer file = image->entry(path).file;
      if (!is_python_data(mount, path) && is_addon(path, *file))
        contents.native_files.push_back({.path = path, .facts = file->object()});
    }
    if (contents.native_files.empty()) continue;
    mark_hosted_files(mount, false, contents.native_files);
    artifact.inputs.push_back(std::make_shared<const Input>(holding(name, mount, contents)));
  }
  return artifact;
}

}  // namespace hostfit
