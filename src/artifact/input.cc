#include "artifact/input.h"

#include <fmt/format.h>

#include "base/path.h"
#include "tree/file_system.h"

namespace hostfit {

std::span<const NativeFile> Input::main_native_files() const {
  const std::vector<NativeFile>& files = native_files();
  return {files.begin(), std::ranges::upper_bound(files, size_t{0}, {}, &NativeFile::mount)};
}

std::string Input::name_of(const NativeFile& file) const {
  const Mount& mount = mounts[file.mount];
  return fmt::format("{}{}", mount.place == Mount::Place::kPrefix && awaits_installer ? "<prefix>/" : "",
                     path_below(file.path, mount.top));
}

FilePointer Input::open(const NativeFile& file) const {
  return FileSystem(mounts[file.mount].tree).resolve(file.path).entry.file;
}

std::string describe(const std::vector<InputError>& unread) {
  const std::string more = unread.size() > 1 ? fmt::format(" (and {} more)", unread.size() - 1) : "";
  return fmt::format("cannot read {}: {}{}", unread[0].path, unread[0].message, more);
}

std::optional<PythonVersion> python_of_site(std::string_view site) {
  return site.ends_with("-packages") ? python_version_after("python3.", base_name(parent_path(site)))
                                     : std::nullopt;
}

}  // namespace hostfit
