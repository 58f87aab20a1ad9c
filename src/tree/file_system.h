#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tree/file_tree.h"

namespace hostfit {

// Where a path leads.
struct Resolved {
  Entry entry;       // never a symbolic link
  std::string path;  // with no link left in it; for EACCES, of what the user may not enter or read
  int error = 0;     // when absent: ENOENT, ENOTDIR, ELOOP, ENAMETOOLONG or EACCES

  bool is_file() const { return entry.kind == Entry::Kind::kFile; }
  bool is_folder() const { return entry.kind == Entry::Kind::kFolder; }
  bool is_unseen() const { return entry.kind == Entry::Kind::kUnseen; }
};

// What commands that ran earlier may have done, by real paths and all below them.
struct FileChanges {
  Strings contents;  // which are then unseen
  Strings modes;     // which then allow all

  bool operator==(const FileChanges&) const = default;
};

// The simulated machine's files: a target's tree at /, and the files under test mounted over it.
// Paths are resolved as the kernel would, one part at a time, so no link can lead out. For one thread.
class FileSystem {
 public:
  explicit FileSystem(TreePointer root) { mount("/", std::move(root)); }

  // Lays `tree` over what is at `point`, which need not exist. Its folders merge with those below.
  // With `own_root`, absolute links and ".." in the tree stay inside it.
  void mount(std::string point, TreePointer tree, bool own_root = false);
  // Takes a file, by its real path, out of all that is mounted so far.
  void remove(std::string real_path);

  // From here on, owners and modes count. What is mounted over the target is the user's own.
  void set_user(User user);
  void set_changes(FileChanges changes);
  const User& user() const { return user_; }
  bool allows(const Entry& entry, Access access) const {
    return !entry.permissions || user_.may(access, *entry.permissions, entry.kind == Entry::Kind::kFolder);
  }

  // For another thread. It only reads the mounts, and shares the kept listings.
  FileSystem with_same_mounts() const {
    FileSystem other(nullptr);
    other.mounts_ = mounts_;
    other.listings_ = listings_;
    other.user_ = user_;
    other.changes_ = changes_;
    return other;
  }

  // A relative path is taken from /.
  Resolved resolve(std::string_view path) const;
  // The same, for one who goes on to read it.
  Resolved open(std::string_view path) const;
  // What a link holds; empty when the path is not a link.
  std::string link_at(std::string_view path) const;
  // Sorted. Empty when it is not a folder that can be read.
  Strings list(std::string_view folder) const;
  // The same, and kept: every simulated Python lists site-packages.
  std::shared_ptr<const Strings> shared_list(std::string_view folder) const;
  // Nothing, or null, when it is not a file that can be read.
  std::optional<Bytes> read(std::string_view path) const;
  std::string read_text(std::string_view path) const;
  FactsPointer object(std::string_view path) const;

 private:
  struct Mount {
    std::string point;
    TreePointer tree;
    bool own_root;
    std::set<std::string, std::less<>> removed;  // from this mount and those below it
  };

  struct Listings {
    std::mutex lock;
    StringMap<std::shared_ptr<const Strings>> known;
  };

  void forget();
  const Entry& entry_at(const std::string& real_path) const;
  std::string root_of(std::string_view real_path) const;
  Resolved resolve_from(Resolved start, std::string_view path, int& hops) const;
  Resolved folder_at(std::string real_path) const;

  std::vector<Mount> mounts_;  // topmost first
  User user_;
  FileChanges changes_;
  mutable StringMap<Entry> entries_;
  mutable StringMap<Resolved> folders_;
  std::shared_ptr<Listings> listings_;
};

}  // namespace hostfit
