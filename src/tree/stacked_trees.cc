#include "tree/stacked_trees.h"

#include <map>
#include <ranges>

namespace hostfit {
namespace {

class StackedTrees : public FileTree {
 public:
  explicit StackedTrees(const std::vector<TreePointer>& trees) {
    for (const TreePointer& tree : std::views::reverse(trees)) {
      for (const std::string& name : tree->list("")) holders_[name].push_back(tree);
    }
  }

  Entry entry(std::string_view path) const override {
    if (path.empty()) return {Entry::Kind::kFolder};
    for (const TreePointer& tree : holders_of(path)) {
      if (Entry found = tree->entry(path); found.kind != Entry::Kind::kAbsent) return found;
    }
    return {};
  }

  Strings list(std::string_view folder) const override {
    Strings names;
    if (folder.empty()) std::ranges::copy(std::views::keys(holders_), std::back_inserter(names));
    for (const TreePointer& tree : holders_of(folder))
      std::ranges::move(tree->list(folder), std::back_inserter(names));
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

 private:
  std::span<const TreePointer> holders_of(std::string_view path) const {
    const auto found = holders_.find(cut(path, "/").first);
    return found == holders_.end() ? std::span<const TreePointer>() : found->second;
  }

  std::map<std::string, std::vector<TreePointer>, std::less<>> holders_;  // topmost first
};

}  // namespace

TreePointer stacked_trees(const std::vector<TreePointer>& trees) {
  return std::make_shared<StackedTrees>(trees);
}

}  // namespace hostfit
