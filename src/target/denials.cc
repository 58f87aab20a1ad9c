#include "target/denials.h"

#include <cerrno>

#include "base/path.h"

namespace hostfit {

Denial denial_of(FileUse use, const std::string& path, const Target& target, const FileSystem& files,
                 bool is_read_only) {
  const Resolved found = use == FileUse::kRead ? files.open(path) : files.resolve(path);
  if (found.error == EACCES) return {EACCES, path, found.path};
  // The outermost that is absent is the first to be made.
  std::string made = normal_path(path);
  Resolved holder = found;
  while (holder.error == ENOENT && made != "/") {
    holder = files.resolve(parent_path(made));
    if (holder.error == ENOENT) made = parent_path(made);
  }
  const std::string real = found.error == 0 ? holder.path : join_path(holder.path, base_name(made));
  const auto holds_it = [&](std::string_view folder) { return is_within(real, folder); };
  if (use == FileUse::kRead || holder.error != 0 || std::ranges::any_of(target.volumes, holds_it) ||
      std::ranges::any_of(words("/dev /proc /sys /run/secrets"), holds_it) ||
      (holds_it("/tmp") && (is_read_only || holder.path == "/")))
    return {};
  if (found.is_unseen()) {
    // A folder may be there already, but not in a home that was never made.
    const std::string home = value_in(target.environment, "HOME");
    const bool is_new = use == FileUse::kWrite || (!home.empty() && is_within(made, home));
    return is_read_only && is_new ? Denial{EROFS, path} : Denial();
  }
  if (found.error == 0 ? use != FileUse::kWrite || !found.is_file()
                       : use != FileUse::kMakeFolders && made != normal_path(path))
    return {};
  const std::string& named = use == FileUse::kMakeFolders ? made : path;
  if (is_read_only) return {EROFS, named};
  return files.allows(holder.entry, Access::kWrite) ? Denial() : Denial{EACCES, named, holder.path};
}

}  // namespace hostfit
