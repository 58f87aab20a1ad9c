#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "base/session.h"
#include "elf/headers.h"
#include "elf/object_reader.h"
#include "tree/file_tree.h"

namespace hostfit {
namespace {

class DiskFile : public File {
 public:
  DiskFile(std::string path, std::shared_ptr<std::atomic<size_t>> kept)
      : path_(std::move(path)), kept_(std::move(kept)) {}

  // Several stages read a native file. Mapping it again, and unmapping it from every thread, takes longer
  // than most.
  Bytes read() const override {
    constexpr size_t kMostKept = 1024, kLargestKept = size_t{2} << 30;
    if (const std::scoped_lock lock(bytes_lock_); bytes_) return *bytes_;
    Bytes bytes = Bytes::of_file(path_);
    if (!bytes.view().starts_with(kElfMagic) || bytes.size() >= kLargestKept) return bytes;
    const std::scoped_lock lock(bytes_lock_);
    if (!bytes_ && (*kept_)++ < kMostKept) bytes_ = bytes;
    return bytes_.value_or(bytes);
  }

  Bytes mapped_bytes() const override {
    const std::scoped_lock lock(bytes_lock_);
    return bytes_.value_or(Bytes());
  }

  FileFormat format() const override {
    const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) fail("{}", std::strerror(errno));
    std::array<char, 512> start{};
    const ssize_t count = ::read(descriptor, start.data(), start.size());
    const int error = errno;
    close(descriptor);
    if (count < 0) fail("{}", std::strerror(error));
    return detect_format({start.data(), static_cast<size_t>(count)});
  }

 private:
  ObjectFacts read_facts() const override { return read_mapped_object(read()); }

  std::string path_;
  std::shared_ptr<std::atomic<size_t>> kept_;  // by all the files of its tree
  mutable std::mutex bytes_lock_;
  mutable std::optional<Bytes> bytes_;
};

class FolderTree : public FileTree {
 public:
  explicit FolderTree(std::string top) : top_(std::move(top)) {}

  Entry entry(std::string_view path) const override {
    {
      const std::scoped_lock lock(lock_);
      if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
    }
    const std::string local = join_path(top_, path);
    struct stat status{};
    if (lstat(local.c_str(), &status) != 0) {
      const bool absent = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
      return {absent ? Entry::Kind::kAbsent : Entry::Kind::kUnseen};
    }
    const Permissions permissions{status.st_mode, status.st_uid, status.st_gid,
                                  static_cast<uint32_t>(status.st_mtime)};
    if (S_ISDIR(status.st_mode)) {
      const std::scoped_lock lock(lock_);
      return by_path_.emplace(path, Entry{.kind = Entry::Kind::kFolder, .permissions = permissions})
          .first->second;
    }
    if (S_ISLNK(status.st_mode)) {
      std::array<char, limits::kPathBytes> link;
      const ssize_t size = readlink(local.c_str(), link.data(), link.size());
      if (size < 0) return {Entry::Kind::kUnseen};
      return {.kind = Entry::Kind::kSymlink, .link = std::string(link.data(), size)};
    }
    if (!S_ISREG(status.st_mode)) return {Entry::Kind::kSpecial};

    const std::scoped_lock lock(lock_);
    FilePointer& file = files_[{status.st_dev, status.st_ino}];
    if (!file) file = std::make_shared<DiskFile>(local, kept_);
    return by_path_.emplace(path, Entry{Entry::Kind::kFile, file, "", permissions}).first->second;
  }

  Strings list(std::string_view folder) const override {
    const std::string local = join_path(top_, folder);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(local.c_str()), closedir);
    if (!stream) fail("cannot list {}: {}", local, std::strerror(errno));
    Strings names;
    while (const dirent* item = readdir(stream.get())) {
      const std::string_view name = item->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    std::ranges::sort(names);
    return names;
  }

 private:
  std::string top_;
  mutable std::mutex lock_;
  mutable std::map<std::pair<dev_t, ino_t>, FilePointer> files_;
  mutable StringMap<Entry> by_path_;  // what one thread has found, the next need not look for
  std::shared_ptr<std::atomic<size_t>> kept_ = std::make_shared<std::atomic<size_t>>();
};

}  // namespace

TreePointer folder_tree(std::string path) { return std::make_shared<FolderTree>(std::move(path)); }

TreePointer local_files(Session& session) {
  struct LocalFiles {
    TreePointer tree = folder_tree("/");
  };
  return memo_of<LocalFiles>(session).tree;
}

std::string local_real_path(const std::string& path) {
  std::array<char, PATH_MAX> real;
  if (realpath(path.c_str(), real.data()) == nullptr) fail("{}", std::strerror(errno));
  return real.data();
}

}  // namespace hostfit
