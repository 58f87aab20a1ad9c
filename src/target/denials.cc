#include "target/denials.h"

#include <cerrno>

#include "base/path.h"
#include "model/path_display.h"

namespace hostfit {
namespace {

// By the kernel, a container engine or a cluster.
constexpr std::string_view kMountedPlaces =
    "/dev /proc /sys /run/secrets /var/run/secrets /etc/hosts /etc/hostname /etc/resolv.conf /etc/mtab "
    "/.dockerenv /run/.containerenv";

// `path` is the outermost that is absent.
bool would_build_show(const std::string& path, const Target& image) {
  const std::string_view name = base_name(path), folder = parent_path(path);
  if (folder.ends_with("/bin") || folder.ends_with("/sbin")) return true;
  if (folder == "/var/log")
    return !has_text(name, ".") && !contains(words("apt btmp faillog lastlog wtmp"), name);
  if (path == "/media" || path == "/boot") return false;
  // A new home is given hidden files.
  return !is_systems_place(path, image) && !is_installers_place(path) &&
         !(name.starts_with('.') && (is_within(path, "/root") || is_within(path, "/home")));
}

}  // namespace

bool is_systems_place(const std::string& path, const Target& image) {
  const std::string top(cut(std::string_view(path).substr(1), "/").first);
  return contains(words("usr var etc lib run"), top) && !is_within(path, "/usr/src") &&
         !has_text(path, "-packages") && !is_within(path, "/usr/local/bin") &&
         !is_within(path, image.working_folder == "/" ? "/usr/src" : image.working_folder);
}

bool is_installers_place(const std::string& path) {
  return has_text(path, "cache") || has_text(path, ".egg-info") || path.ends_with("/build");
}

bool is_surely_absent(const std::string& path, const Target& target, const FileSystem& files) {
  const Resolved found = files.resolve(path);
  if (found.error != ENOENT || found.path.empty() || is_within(found.path, kImaginaryPrefix)) return false;
  // Mounting makes the folders on the way, too.
  const auto is_mounted = [&](std::string_view place) {
    return is_within(normal_path(path), place) || is_within(found.path, place) ||
           (is_within(place, found.path) && is_within(place, normal_path(path)));
  };
  if (std::ranges::any_of(words(kMountedPlaces), is_mounted) ||
      std::ranges::any_of(target.volumes, is_mounted) || found.path == "/tmp")
    return false;
  if (is_within(found.path, kLocalMount)) return true;
  return target.build ? would_build_show(found.path, target) : target.kind != Target::Kind::kBuiltIn;
}

Denial denial_of(FileUse use, const std::string& path, const Target& target, const FileSystem& files,
                 bool is_read_only) {
  const Resolved found = use == FileUse::kRead ? files.open(path) : files.resolve(path);
  if (found.error == EACCES) return {EACCES, path, found.path};
  if (use == FileUse::kRead)
    return is_surely_absent(path, target, files) ? Denial{ENOENT, path, target.earlier_program} : Denial();
  // The outermost that is absent is the first to be made.
  std::string made = normal_path(path);
  Resolved holder = found;
  while (holder.error == ENOENT && made != "/") {
    holder = files.resolve(parent_path(made));
    if (holder.error == ENOENT) made = parent_path(made);
  }
  const std::string real = found.error == 0 ? holder.path : join_path(holder.path, base_name(made));
  const auto holds_it = [&](std::string_view folder) { return is_within(real, folder); };
  if (holder.error != 0 || std::ranges::any_of(target.volumes, holds_it) ||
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
