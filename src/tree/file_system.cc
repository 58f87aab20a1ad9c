#include "tree/file_system.h"

#include <cerrno>
#include <climits>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"

namespace hostfit {
namespace {

bool is_within_any(std::string_view path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

// Calls `use` on the file at `resolved`. What cannot be read gives an empty result.
template <typename Result, typename Use>
Result if_readable(const Resolved& resolved, const Use& use) {
  try {
    return resolved.is_file() ? Result(use(*resolved.entry.file)) : Result();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

void FileSystem::mount(std::string point, TreePointer tree, bool own_root) {
  mounts_.insert(mounts_.begin(), {std::move(point), std::move(tree), own_root});
  forget();
}

void FileSystem::remove(std::string real_path) {
  mounts_.front().removed.insert(std::move(real_path));
  forget();
}

void FileSystem::set_user(User user) {
  if (std::exchange(user_, std::move(user)) != user_) forget();
}

void FileSystem::set_changes(FileChanges changes) {
  if (std::exchange(changes_, std::move(changes)) != changes_) forget();
}

void FileSystem::forget() {
  entries_.clear();
  folders_.clear();
  listings_ = std::make_shared<Listings>();
}

const Entry& FileSystem::entry_at(const std::string& real_path) const {
  const auto [known, is_new] = entries_.try_emplace(real_path);
  Entry& entry = known->second;
  if (!is_new) return entry;
  if (is_within_any(real_path, changes_.contents)) return entry = {Entry::Kind::kUnseen};
  for (const Mount& mount : mounts_) {
    if (mount.removed.contains(real_path)) break;
    if (is_within(mount.point, real_path)) {
      entry.kind = Entry::Kind::kFolder;
      if (real_path == "/" && mounts_.back().tree)
        entry.permissions = mounts_.back().tree->entry("").permissions;
    } else if (is_within(real_path, mount.point)) {
      entry = mount.tree->entry(path_below(real_path, mount.point));
      if (entry.permissions && &mount != &mounts_.back()) entry.permissions->owner = user_.id;
      if (mount.own_root) break;
    }
    if (entry.kind != Entry::Kind::kAbsent) break;
  }
  if (is_within_any(real_path, changes_.modes)) entry.permissions.reset();
  return entry;
}

Resolved FileSystem::folder_at(std::string real_path) const {
  Entry folder{Entry::Kind::kFolder};
  if (!user_.is_root()) folder.permissions = entry_at(real_path).permissions;
  return {std::move(folder), std::move(real_path)};
}

std::string FileSystem::root_of(std::string_view real_path) const {
  for (const Mount& mount : mounts_) {
    if (mount.own_root && is_within(real_path, mount.point)) return mount.point;
  }
  return "/";
}

Resolved FileSystem::resolve_from(Resolved at, std::string_view path, int& hops) const {
  for (size_t start = 0, end = 0; start <= path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view part = path.substr(start, end - start);
    if (at.error != 0 || at.is_unseen()) break;
    if (!at.is_folder()) return {.error = ENOTDIR};
    if (part.size() > NAME_MAX) return {.error = ENAMETOOLONG};
    if (part.empty() || part == ".") continue;
    if (!allows(at.entry, Access::kExecute)) return {.path = at.path, .error = EACCES};
    if (part == "..") {
      if (at.path != root_of(at.path)) at = folder_at(std::string(parent_path(at.path)));
      continue;
    }
    std::string next = join_path(at.path, part);
    const Entry& entry = entry_at(next);
    if (entry.kind != Entry::Kind::kSymlink) {
      at = {entry, std::move(next), entry.kind == Entry::Kind::kAbsent ? ENOENT : 0};
    } else if (++hops > limits::kSymlinkHops) {
      return {.error = ELOOP};
    } else {
      at =
          resolve_from(folder_at(entry.link.starts_with('/') ? root_of(at.path) : at.path), entry.link, hops);
    }
  }
  return at;
}

Resolved FileSystem::resolve(std::string_view path) const {
  if (path.size() >= limits::kPathBytes) return {.error = ENAMETOOLONG};
  if (path.empty() || path.find('\0') != std::string_view::npos) return {.error = ENOENT};
  // Searches try many names in the same few folders.
  const std::string_view folder = parent_path(path);
  int hops = 0;
  auto known = folders_.find(folder);
  if (known == folders_.end())
    known = folders_.emplace(folder, resolve_from(folder_at("/"), folder, hops)).first;
  hops = 0;
  Resolved found = resolve_from(known->second, base_name(path), hops);
  if (hops == 0 || known->second.path == folder) return found;
  // Both parts may have had links, and the kernel counts them together.
  hops = 0;
  return resolve_from(folder_at("/"), path, hops);
}

Resolved FileSystem::open(std::string_view path) const {
  Resolved found = resolve(path);
  return allows(found.entry, Access::kRead) ? found : Resolved{.path = found.path, .error = EACCES};
}

std::string FileSystem::link_at(std::string_view path) const {
  const Resolved folder = resolve(parent_path(path));
  return folder.is_folder() ? entry_at(join_path(folder.path, base_name(path))).link : "";
}

Strings FileSystem::list(std::string_view folder) const {
  const Resolved resolved = open(folder);
  Strings names;
  if (!resolved.is_folder()) return names;
  for (const std::string& changed : changes_.contents) {
    if (parent_path(changed) == resolved.path) names.emplace_back(base_name(changed));
  }
  for (const Mount& mount : mounts_) {
    if (!is_within(resolved.path, mount.point)) continue;
    const std::string_view inside = path_below(resolved.path, mount.point);
    try {
      if (!inside.empty() && mount.tree->entry(inside).kind != Entry::Kind::kFolder) continue;
      for (std::string& name : mount.tree->list(inside)) names.push_back(std::move(name));
    } catch (const Error&) {
      continue;
    }
    if (mount.own_root) break;
  }
  if (std::ranges::any_of(mounts_, [](const Mount& mount) { return !mount.removed.empty(); })) {
    std::erase_if(names, [&](const std::string& name) {
      return entry_at(join_path(resolved.path, name)).kind == Entry::Kind::kAbsent;
    });
  }
  if (!std::ranges::is_sorted(names)) std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::shared_ptr<const Strings> FileSystem::shared_list(std::string_view folder) const {
  std::unique_lock lock(listings_->lock);
  if (const auto known = listings_->known.find(folder); known != listings_->known.end()) return known->second;
  lock.unlock();
  auto names = std::make_shared<const Strings>(list(folder));
  lock.lock();
  return listings_->known.emplace(folder, std::move(names)).first->second;
}

std::optional<Bytes> FileSystem::read(std::string_view path) const {
  return if_readable<std::optional<Bytes>>(resolve(path), [](const File& file) { return file.read(); });
}

std::string FileSystem::read_text(std::string_view path) const {
  return std::string(read(path).value_or(Bytes()).view());
}

FactsPointer FileSystem::object(std::string_view path) const {
  return if_readable<FactsPointer>(resolve(path), [](const File& file) { return file.object(); });
}

}  // namespace hostfit
