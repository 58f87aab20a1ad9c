#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "hostfit/session.h"
#include "tree/access.h"
#include "tree/file.h"

namespace hostfit {

struct Entry {
  enum class Kind {
    kAbsent,
    kFile,
    kFolder,
    kSymlink,
    kSpecial,  // a device, FIFO or socket
    kUnseen,   // may or may not exist: the tree does not show this place
  };
  Kind kind = Kind::kAbsent;
  FilePointer file;
  std::string link;
  std::optional<Permissions> permissions;  // where the tree keeps them; without, all is allowed
};

// A folder, an archive or a saved host. Paths are relative and normal, "" is the top, and links are never
// followed: FileSystem does that, so that it can keep them inside the tree.
class FileTree {
 public:
  virtual ~FileTree() = default;

  virtual Entry entry(std::string_view path) const = 0;
  // Sorted names. Throws Error when the folder cannot be read.
  virtual Strings list(std::string_view folder) const = 0;
};

using TreePointer = std::shared_ptr<const FileTree>;

// Visits everything below `folder`, in sorted order. `visit` returns whether to enter a folder.
void walk_tree(const FileTree& tree, const std::string& folder,
               const std::function<bool(const std::string& path, const Entry& entry)>& visit);

// A tree whose index is held in memory.
class MemoryTree : public FileTree {
 public:
  explicit MemoryTree(const Limits& limits = {}) : limits_(limits) {
    nodes_[""].entry.kind = Entry::Kind::kFolder;
  }

  // Makes the folders above it, and replaces what was there.
  void add(std::string_view path, Entry entry);
  void add_file(std::string_view path, FilePointer file) { add(path, {Entry::Kind::kFile, std::move(file)}); }

  Entry entry(std::string_view path) const override;
  Strings list(std::string_view folder) const override;

 private:
  struct Node {
    Entry entry;
    Strings children;
  };
  StringMap<Node> nodes_;
  Limits limits_;
  uint64_t path_bytes_ = 0;
};

// Adds what lies below `from` in one tree below `to` in another. The files are shared.
void copy_tree(const FileTree& source, const std::string& from, MemoryTree& destination,
               const std::string& to, std::string_view left_out = {});

// A folder of this machine.
TreePointer folder_tree(std::string path);
// All of this machine. A call has one such tree, so that a file is parsed once however it is reached.
TreePointer local_files(Session& session);
// The absolute path of a local file, with no link left in it. Throws Error.
std::string local_real_path(const std::string& path);

}  // namespace hostfit
