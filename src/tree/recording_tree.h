#pragma once

#include <map>
#include <mutex>
#include <string>

#include "tree/file_tree.h"

namespace hostfit {

// Passes questions on to another tree, and remembers the answers. Read those once the asking is over.
class RecordingTree : public FileTree {
 public:
  explicit RecordingTree(TreePointer tree) : tree_(std::move(tree)) {}

  Entry entry(std::string_view path) const override {
    Entry found = tree_->entry(path);
    const std::scoped_lock lock(lock_);
    return entries_.emplace(path, std::move(found)).first->second;
  }
  Strings list(std::string_view folder) const override {
    Strings names = tree_->list(folder);
    const std::scoped_lock lock(lock_);
    return listings_.emplace(folder, std::move(names)).first->second;
  }

  const FileTree& original() const { return *tree_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::map<std::string, Strings>& listings() const { return listings_; }

 private:
  TreePointer tree_;
  mutable std::mutex lock_;
  mutable std::map<std::string, Entry> entries_;
  mutable std::map<std::string, Strings> listings_;
};

}  // namespace hostfit
