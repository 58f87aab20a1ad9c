#include "tree/squashfs_tree.h"

#include <endian.h>
#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/error.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/meta_reader.h>
#include <sqfs/super.h>

#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "elf/object_reader.h"

namespace hostfit {
namespace {

bool is_sif(std::string_view bytes) { return bytes.size() > 41 && bytes.substr(32, 9) == "SIF_MAGIC"; }

Bytes root_partition_of(const Bytes& sif) {
  constexpr uint64_t kDescriptorSize = 585;
  constexpr uint32_t kPartition = 0x4004, kSquashfs = 1, kRoot = 2, kOverlay = 4;
  const ByteReader file(sif.view(), "the SIF image");
  std::optional<Bytes> root;
  for (uint64_t index = 0; index < file.u64(88); ++index) {
    const ByteReader descriptor(file.slice(file.u64(96) + index * kDescriptorSize, kDescriptorSize),
                                "a descriptor");
    if (descriptor.u8(4) == 0 || descriptor.u32(0) != kPartition) continue;
    if (descriptor.u32(205) == kOverlay) fail("it has an overlay, whose changes hostfit cannot read");
    if (descriptor.u32(205) != kRoot) continue;
    if (descriptor.u32(201) != kSquashfs)
      fail("its root is encrypted or ext3, and hostfit reads only squashfs");
    root = sif.slice(descriptor.u64(17), descriptor.u64(25));
  }
  if (!root) fail("this SIF image has no root partition; for an OCI-SIF, give the OCI image itself");
  return *root;
}

void check_squashfs(int status) {
  if (status == SQFS_ERROR_UNSUPPORTED)
    fail("the squashfs has a compression or feature that this build cannot read");
  if (status < 0) fail("the squashfs is cut short or damaged");
}

struct DestroyObject {
  void operator()(void* object) const { sqfs_destroy(object); }
};
template <typename Object>
using SquashfsObject = std::unique_ptr<Object, DestroyObject>;
using Inode = std::shared_ptr<sqfs_inode_generic_t>;

// libsquashfs's readers, which keep state and so take turns.
class Volume : sqfs_file_t {
 public:
  Volume(Bytes bytes, const Limits& limits)
      : sqfs_file_t{.read_at = read_bytes, .get_size = size_of},
        bytes_(std::move(bytes)),
        limits_(limits),
        room_(limits::expanded_size(limits, bytes_.size())) {
    check_squashfs(sqfs_super_read(&super_, this));
    sqfs_compressor_config_t config{};
    check_squashfs(sqfs_compressor_config_init(&config, static_cast<SQFS_COMPRESSOR>(super_.compression_id),
                                               super_.block_size, SQFS_COMP_FLAG_UNCOMPRESS));
    sqfs_compressor_t* compressor = nullptr;
    check_squashfs(sqfs_compressor_create(&config, &compressor));
    compressor_.reset(compressor);
    inodes_.reset(
        sqfs_meta_reader_create(this, compressor, super_.inode_table_start, super_.directory_table_start));
    folders_.reset(
        sqfs_meta_reader_create(this, compressor, super_.directory_table_start, super_.id_table_start));
    data_.reset(sqfs_data_reader_create(this, super_.block_size, compressor, 0));
    if (!inodes_ || !folders_ || !data_) throw std::bad_alloc();
    // The library allocates what the header claims.
    if (super_.fragment_entry_count > super_.inode_count || super_.fragment_entry_count > bytes_.size())
      check_squashfs(SQFS_ERROR_CORRUPTED);
    check_squashfs(sqfs_data_reader_load_fragment_table(data_.get(), &super_));
  }
  Volume(const Volume&) = delete;

  Inode root() { return inode_at(super_.root_inode_ref); }

  std::map<std::string, Inode> children_of(const Inode& folder) {
    const std::scoped_lock lock(lock_);
    sqfs_readdir_state_t state{};
    check_squashfs(sqfs_readdir_state_init(&state, &super_, folder.get()));
    std::map<std::string, Inode> children;
    for (sqfs_dir_entry_t* entry = nullptr;;) {
      sqfs_u64 reference = 0;
      const int status = sqfs_meta_reader_readdir(folders_.get(), &state, &entry, nullptr, &reference);
      check_squashfs(status);
      if (status > 0) return children;
      const std::string name(reinterpret_cast<const char*>(entry->name), entry->size + 1);
      sqfs_free(entry);
      if (name == "." || name == ".." || has_text(name, "/"))
        fail("the name {} leads out of the squashfs", name);
      limits::check_entries(limits_, ++entries_);
      children[name] = inode_at(reference);
    }
  }

  // Its first `most` bytes.
  Bytes read(const Inode& file, uint64_t most) {
    sqfs_u64 size = 0;
    sqfs_inode_get_file_size(file.get(), &size);
    const std::scoped_lock lock(lock_);
    if (size <= most && counted_.insert(file.get()).second) {
      if (size > limits_.size || size > room_) counted_.erase(file.get());
      limits::check_member_size(limits_, size);
      if (size > room_) limits::refuse_expansion(limits_);
      room_ -= size;
    }
    const auto fill = [&](std::span<char> rest) {
      for (uint64_t at = 0; at < rest.size();) {
        const sqfs_s32 count = sqfs_data_reader_read(data_.get(), file.get(), at, &rest[at],
                                                     std::min<uint64_t>(rest.size() - at, 1 << 30));
        check_squashfs(count == 0 ? SQFS_ERROR_CORRUPTED : count);
        at += count;
      }
    };
    constexpr uint64_t kMostInMemory = uint64_t{64} << 20;
    size = std::min<uint64_t>(size, most);
    return size > kMostInMemory ? Bytes::filled_on_disk(size, fill) : Bytes::filled(size, fill);
  }

 private:
  template <typename Record>
  Record next_record() {
    Record record{};
    check_squashfs(sqfs_meta_reader_read(inodes_.get(), &record, sizeof record));
    return record;
  }

  // The library allocates what an inode claims before it reads any of it.
  void check_claims(uint64_t block, size_t offset) {
    constexpr uint32_t kLongestLink = 4096, kLongestName = 256;
    check_squashfs(sqfs_meta_reader_seek(inodes_.get(), super_.inode_table_start + block, offset));
    const uint16_t type = le16toh(next_record<sqfs_inode_t>().type);
    if (type == SQFS_INODE_SLINK || type == SQFS_INODE_EXT_SLINK) {
      if (le32toh(next_record<sqfs_inode_slink_t>().target_size) > kLongestLink)
        fail("a link of the squashfs is longer than any path");
    } else if (type == SQFS_INODE_EXT_FILE) {
      const uint64_t blocks = le64toh(next_record<sqfs_inode_file_ext_t>().file_size) / super_.block_size;
      if (blocks > room_ / sizeof(sqfs_u32)) limits::refuse_expansion(limits_);
    } else if (type == SQFS_INODE_EXT_DIR) {
      std::array<char, kLongestName> name{};
      for (uint16_t left = le16toh(next_record<sqfs_inode_dir_ext_t>().inodex_count); left > 0; --left) {
        // An index entry has two positions, then the length of its name less one.
        const auto entry = next_record<std::array<sqfs_u32, 3>>();
        const uint32_t last = le32toh(entry.back());
        if (last >= name.size()) fail("a name in the squashfs is longer than the format allows");
        check_squashfs(sqfs_meta_reader_read(inodes_.get(), name.data(), last + 1));
      }
    }
  }

  Inode inode_at(uint64_t reference) {
    const uint64_t block = reference >> 16;
    const size_t offset = reference & 0xffff;
    check_claims(block, offset);
    sqfs_inode_generic_t* inode = nullptr;
    check_squashfs(sqfs_meta_reader_read_inode(inodes_.get(), &super_, block, offset, &inode));
    Inode owned(inode, sqfs_free);
    // Lists of blocks and indexes stay in memory, so they count as what the archive expands to.
    if (inode->payload_bytes_available > room_) limits::refuse_expansion(limits_);
    room_ -= inode->payload_bytes_available;
    return owned;
  }

  static int read_bytes(sqfs_file_t* file, sqfs_u64 offset, void* buffer, size_t size) {
    const std::string_view bytes = static_cast<Volume*>(file)->bytes_.view();
    if (!ByteReader(bytes, "").holds(offset, size)) return SQFS_ERROR_OUT_OF_BOUNDS;
    bytes.copy(static_cast<char*>(buffer), size, offset);
    return 0;
  }
  static sqfs_u64 size_of(const sqfs_file_t* file) { return static_cast<const Volume*>(file)->bytes_.size(); }

  Bytes bytes_;
  Limits limits_;
  uint64_t room_;
  uint64_t entries_ = 0;
  std::set<const sqfs_inode_generic_t*> counted_;
  std::mutex lock_;
  sqfs_super_t super_{};
  SquashfsObject<sqfs_compressor_t> compressor_;
  SquashfsObject<sqfs_meta_reader_t> inodes_;
  SquashfsObject<sqfs_meta_reader_t> folders_;
  SquashfsObject<sqfs_data_reader_t> data_;
};

class SquashfsFile : public File {
 public:
  SquashfsFile(std::shared_ptr<Volume> volume, Inode inode)
      : volume_(std::move(volume)), inode_(std::move(inode)) {}

  Bytes read() const override { return volume_->read(inode_, UINT64_MAX); }
  FileFormat format() const override { return detect_format(volume_->read(inode_, 512).view()); }

 private:
  std::shared_ptr<Volume> volume_;
  Inode inode_;
};

class SquashfsTree : public FileTree {
 public:
  SquashfsTree(const Bytes& bytes, const Limits& limits)
      : volume_(std::make_shared<Volume>(bytes, limits)), limits_(limits) {
    nodes_[""] = {{Entry::Kind::kFolder}, volume_->root()};
    opened("");
  }

  Entry entry(std::string_view path) const override {
    const std::scoped_lock lock(lock_);
    const Node* node = find(path);
    return node != nullptr ? node->entry : Entry();
  }

  Strings list(std::string_view folder) const override {
    const std::scoped_lock lock(lock_);
    const Node* node = opened(folder);
    return node != nullptr ? node->names : Strings();
  }

 private:
  struct Node {
    Entry entry;
    Inode unread;  // of a folder, until its names are wanted
    Strings names;
  };

  Node* find(std::string_view path) const {
    if (!nodes_.contains(path) && opened(parent_path(path)) == nullptr) return nullptr;
    const auto found = nodes_.find(path);
    return found == nodes_.end() ? nullptr : &found->second;
  }

  const Node* opened(std::string_view path) const {
    Node* folder = find(path);
    if (folder == nullptr || !folder->unread) return folder;
    for (const auto& [name, inode] : volume_->children_of(folder->unread)) {
      limits::check_path_bytes(limits_, path_bytes_ += path.size() + name.size());
      folder->names.push_back(name);
      Node& node = nodes_[join_path(path, name)] = node_of(inode);
      // Apptainer makes root the owner of everything.
      node.entry.permissions = {.mode = inode->base.mode, .modified = inode->base.mod_time};
    }
    folder->unread = nullptr;
    return folder;
  }

  Node node_of(const Inode& inode) const {
    switch (inode->base.type) {
      case SQFS_INODE_DIR:
      case SQFS_INODE_EXT_DIR:
        if (!folders_.insert(inode->base.inode_number).second)
          fail("a folder of the squashfs is in two places");
        return {{Entry::Kind::kFolder}, inode};
      case SQFS_INODE_SLINK:
      case SQFS_INODE_EXT_SLINK:
        return {{.kind = Entry::Kind::kSymlink,
                 .link = std::string(reinterpret_cast<const char*>(inode->extra),
                                     inode->data.slink.target_size)}};
      case SQFS_INODE_FILE:
      case SQFS_INODE_EXT_FILE: {
        FilePointer& file = files_[inode->base.inode_number];
        if (!file) file = std::make_shared<SquashfsFile>(volume_, inode);
        return {{Entry::Kind::kFile, file}};
      }
      default: return {{Entry::Kind::kSpecial}};
    }
  }

  std::shared_ptr<Volume> volume_;
  Limits limits_;
  mutable std::mutex lock_;
  mutable StringMap<Node> nodes_;
  mutable std::map<uint32_t, FilePointer> files_;  // by inode, since hard links are one file to the loader
  mutable std::set<uint32_t> folders_;
  mutable uint64_t path_bytes_ = 0;
};

}  // namespace

bool is_squashfs_or_sif(std::string_view bytes) { return bytes.starts_with("hsqs") || is_sif(bytes); }

TreePointer squashfs_tree(const Bytes& bytes, const Limits& limits) {
  return std::make_shared<SquashfsTree>(is_sif(bytes.view()) ? root_partition_of(bytes) : bytes, limits);
}

}  // namespace hostfit
