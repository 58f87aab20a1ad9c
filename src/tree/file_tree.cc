#include "tree/file_tree.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"

namespace hostfit {

void walk_tree(const FileTree& tree, const std::string& folder,
               const std::function<bool(const std::string&, const Entry&)>& visit) {
  if (folder.size() > limits::kPathBytes) fail("folders are nested too deeply at {}", folder.substr(0, 200));
  for (const std::string& name : tree.list(folder)) {
    const std::string path = join_path(folder, name);
    const Entry entry = tree.entry(path);
    if (visit(path, entry) && entry.kind == Entry::Kind::kFolder) walk_tree(tree, path, visit);
  }
}

void MemoryTree::add(std::string_view path, Entry entry) {
  auto [node, is_new] = nodes_.try_emplace(std::string(path));
  node->second.entry = std::move(entry);
  while (is_new) {
    limits::check_path_bytes(limits_, path_bytes_ += path.size());
    const std::string_view name = base_name(path);
    path = parent_path(path);
    std::tie(node, is_new) = nodes_.try_emplace(std::string(path));
    node->second.entry = {Entry::Kind::kFolder};
    node->second.children.emplace_back(name);
  }
}

Entry MemoryTree::entry(std::string_view path) const {
  const auto found = nodes_.find(path);
  return found == nodes_.end() ? Entry() : found->second.entry;
}

Strings MemoryTree::list(std::string_view folder) const {
  const auto found = nodes_.find(folder);
  if (found == nodes_.end()) return {};
  Strings names = found->second.children;
  std::ranges::sort(names);
  return names;
}

void copy_tree(const FileTree& source, const std::string& from, MemoryTree& destination,
               const std::string& to, std::string_view left_out) {
  walk_tree(source, from, [&](const std::string& path, const Entry& entry) {
    if (path != left_out) destination.add(join_path(to, path_below(path, from)), entry);
    return path != left_out;
  });
}

}  // namespace hostfit
