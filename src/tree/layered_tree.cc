#include "tree/layered_tree.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"

namespace hostfit {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

// In sorted order, all that is below a folder lies between its name with a slash and with the next character.
std::string end_of_folder(std::string_view folder) {
  return std::string(folder) + static_cast<char>('/' + 1);
}

// One that no member stands for, as an engine makes it. So is the top, whatever a layer says of it.
Entry implied_folder() { return {.kind = Entry::Kind::kFolder, .permissions = Permissions{.mode = 0755}}; }

bool is_below_any(std::string_view path, const std::set<std::string, std::less<>>& folders) {
  while (!folders.empty() && !path.empty()) {
    path = parent_path(path);
    if (folders.contains(path)) return true;
  }
  return false;
}

}  // namespace

LayeredTree::LayeredTree(const Limits& limits, TreePointer lower)
    : lower_(std::move(lower)), limits_(limits) {
  entries_[""] = implied_folder();
}

// Links are followed as if the tree were the root, so none leads out. Missing folders are taken to exist.
std::string LayeredTree::real_folder(std::string_view path, int& hops) const {
  std::string at;
  for (const std::string_view part : words(path, "/")) {
    if (part == ".") continue;
    std::string next = part == ".." ? std::string(parent_path(at)) : join_path(at, part);
    if (next.size() > limits::kPathBytes) fail("a path in the archive is too long");
    if (const Entry found = entry(next); found.kind == Entry::Kind::kSymlink) {
      if (++hops > limits::kSymlinkHops) fail("the links at /{} form a loop", next);
      next = real_folder(found.link.starts_with('/') ? found.link : join_path(at, found.link), hops);
    }
    at = std::move(next);
  }
  return at;
}

std::string LayeredTree::real_path(std::string_view name) const {
  // A path is in the index only when every folder above it is a real one. A folder on disk would follow
  // links.
  const auto parent = entries_.find(parent_path(name));
  if (parent != entries_.end() && parent->second.kind == Entry::Kind::kFolder) return std::string(name);
  int hops = 0;
  return join_path(real_folder(parent_path(name), hops), base_name(name));
}

void LayeredTree::remove_below(const std::string& folder) {
  if (lower_ && lower_->entry(folder).kind != Entry::Kind::kAbsent) emptied_.insert(folder);
  open_.erase(folder);
  open_.erase(open_.lower_bound(folder + "/"), open_.lower_bound(end_of_folder(folder)));
  if (folder.empty()) {
    entries_.erase(std::next(entries_.begin()), entries_.end());
  } else {
    entries_.erase(entries_.lower_bound(folder + "/"), entries_.lower_bound(end_of_folder(folder)));
  }
}

void LayeredTree::erase(const std::string& path) {
  remove_below(path);
  if (path.empty()) return;
  entries_.erase(path);
  if (entry(path).kind != Entry::Kind::kAbsent) entries_[path] = {};
}

void LayeredTree::leave_open(std::string_view folder) {
  int hops = 0;
  const std::string path = real_folder(folder, hops);
  if (entry(path).kind != Entry::Kind::kFolder) place(path, implied_folder());
  open_.insert(path);
}

void LayeredTree::place(const std::string& path, Entry entry) {
  if (entry.kind != Entry::Kind::kFolder) remove_below(path);
  entries_[path] = std::move(entry);
  for (std::string_view folder = parent_path(path); this->entry(folder).kind != Entry::Kind::kFolder;
       folder = parent_path(folder)) {
    entries_[std::string(folder)] = implied_folder();
    path_bytes_ += folder.size();
  }
  limits::check_entries(limits_, entries_.size());
  limits::check_path_bytes(limits_, path_bytes_ += path.size());
}

void LayeredTree::add_layer(const std::vector<ArchiveMember>& members) {
  // Whiteouts hide only what lower layers hold, wherever they come in this one. A folder that replaces a link
  // does so first, or its whiteouts would strike where the link led.
  for (const ArchiveMember& member : members) {
    const std::string_view name = base_name(member.name);
    if (member.entry.kind == Entry::Kind::kFolder && entry(member.name).kind == Entry::Kind::kSymlink)
      erase(member.name);
    if (!name.starts_with(kWhiteout) || name == kWhiteout) continue;
    const std::string folder(parent_path(real_path(member.name)));
    if (name == kOpaque) {
      remove_below(folder);
    } else {
      erase(join_path(folder, name.substr(kWhiteout.size())));
    }
  }
  for (const ArchiveMember& member : members) {
    if (member.name.empty() || base_name(member.name).starts_with(kWhiteout)) continue;
    Entry added = member.entry.kind == Entry::Kind::kAbsent ? entry(real_path(member.same_as)) : member.entry;
    if (member.entry.kind == Entry::Kind::kAbsent &&
        (added.kind == Entry::Kind::kAbsent || added.kind == Entry::Kind::kFolder))
      fail("{} is a hard link to {}, which is not a file in the archive", member.name, member.same_as);
    put(member.name, std::move(added));
  }
}

Entry LayeredTree::entry(std::string_view path) const {
  const auto found = entries_.find(path);
  if (found != entries_.end()) return found->second;
  Entry below = lower_ && !is_below_any(path, emptied_) ? lower_->entry(path) : Entry();
  if (below.kind == Entry::Kind::kAbsent && is_below_any(path, open_)) below.kind = Entry::Kind::kUnseen;
  return below;
}

Strings LayeredTree::list(std::string_view folder) const {
  const std::string prefix = folder.empty() ? "" : std::string(folder) + "/";
  Strings names;
  for (auto at = entries_.upper_bound(prefix); at != entries_.end() && at->first.starts_with(prefix);) {
    const auto [name, below] = cut(std::string_view(at->first).substr(prefix.size()), "/");
    if (below.empty() && at->second.kind != Entry::Kind::kAbsent) names.emplace_back(name);
    at = below.empty() ? std::next(at) : entries_.lower_bound(end_of_folder(prefix + std::string(name)));
  }
  if (!lower_ || emptied_.contains(folder) || is_below_any(folder, emptied_) ||
      lower_->entry(folder).kind != Entry::Kind::kFolder)
    return names;
  for (std::string& name : lower_->list(folder)) {
    if (!entries_.contains(prefix + name)) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

TreePointer tree_of_archive(const Bytes& bytes, const Limits& limits, uint64_t& room) {
  auto tree = std::make_shared<LayeredTree>(limits);
  tree->add_layer(read_archive(bytes, limits, room));
  return tree;
}

}  // namespace hostfit
