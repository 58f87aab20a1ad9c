#include "tree/stream_archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "tree/byte_stream.h"
#include "tree/spool.h"

namespace hostfit {
namespace {

constexpr size_t kTarBlock = 512;

std::string member_name(const char* name) {
  if (name == nullptr) fail("a member of the archive has no name");
  return contained_name(name);
}

class ArchiveReader {
 public:
  ArchiveReader(const Bytes& bytes, const Limits& limits, uint64_t& room)
      : bytes_(bytes), limits_(limits), room_(room), stream_(ByteStream::open(bytes)) {
    archive_read_support_format_tar(reader_.get());
    archive_read_support_format_ar(reader_.get());
    archive_read_support_format_cpio(reader_.get());
  }

  std::vector<ArchiveMember> read() {
    if (archive_read_open(reader_.get(), this, nullptr, supply, nullptr) != ARCHIVE_OK) {
      if (problem_) std::rethrow_exception(problem_);
      fail("it is not a tar archive");
    }
    while (archive_entry* entry = next_header()) {
      add(entry);
      goes_on(archive_read_data_skip(reader_.get()));
    }
    // A compressed stream's checksum comes at its very end.
    while (stream_ && !next_block().empty()) continue;
    return std::move(members_);
  }

 private:
  // libarchive keeps all of a header in memory, however long its name claims to be.
  archive_entry* next_header() {
    constexpr uint64_t kLongestHeader = uint64_t{16} << 20;
    header_limit_ = supplied_ + kLongestHeader;
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader_.get(), &entry);
    header_limit_ = UINT64_MAX;
    return goes_on(status) ? entry : nullptr;
  }

  std::string_view next_block() {
    if (supplied_ > header_limit_) fail("a member's header is too long");
    const std::string_view block =
        stream_ ? std::string_view(buffer_.data(), stream_->read(buffer_)) : bytes_.view().substr(supplied_);
    if (stream_) limits::spend_room(limits_, room_, block.size());
    supplied_ += block.size();
    return block;
  }

  // No exception may cross libarchive.
  static la_ssize_t supply(archive* reader, void* data, const void** start) {
    auto& self = *static_cast<ArchiveReader*>(data);
    try {
      std::string_view block = self.has_ended_ ? "" : self.next_block();
      const bool is_tar = (archive_format(reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
      // umoci writes layers that stop after the last member's last byte.
      if (block.empty() && !std::exchange(self.has_ended_, true) && is_tar)
        block = {kPadding.data(), round_up(self.supplied_, kTarBlock) - self.supplied_};
      *start = block.data();
      return static_cast<la_ssize_t>(block.size());
    } catch (const std::exception&) {
      self.problem_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  // A warning is about a name that this locale cannot show, which is then given as it is.
  bool goes_on(int status) const {
    if (problem_) std::rethrow_exception(problem_);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN || status == ARCHIVE_EOF) return status != ARCHIVE_EOF;
    fail("{}", has_ended_ ? "the archive is cut short" : "a member's header is damaged");
  }

  Bytes contents(uint64_t size) {
    limits::check_member_size(limits_, size);
    std::pair<Bytes, std::span<char>> copy;
    uint64_t holes = size;
    const void* block = nullptr;
    size_t length = 0;
    for (la_int64_t offset = 0; goes_on(archive_read_data_block(reader_.get(), &block, &length, &offset));) {
      const auto at = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(bytes_.view().data());
      // A plain archive of gigabytes is only mapped.
      if (!stream_ && offset == 0 && length == size && at < bytes_.size()) return bytes_.slice(at, size);
      if (block == kPadding.data()) fail("the archive is cut short");
      if (length > holes || static_cast<uint64_t>(offset) > size - length)
        fail("a member's header is damaged");
      if (length == 0) continue;
      if (copy.second.empty()) copy = room_for(size, length);
      std::memcpy(&copy.second[offset], block, length);
      holes -= length;
    }
    if (copy.second.empty()) copy = room_for(size, 0);
    limits::spend_room(limits_, room_, holes);
    return copy.first;
  }

  std::pair<Bytes, std::span<char>> room_for(uint64_t size, uint64_t counted) {
    if (size - counted > room_ + buffer_.size()) limits::refuse_expansion(limits_);
    return spool_.take(size);
  }

  void add(archive_entry* entry) {
    if (static_cast<uint64_t>(archive_filter_bytes(reader_.get(), 0)) > supplied_)
      fail("the archive is cut short");
    limits::check_entries(limits_, members_.size() + 1);
    ArchiveMember member{member_name(archive_entry_pathname(entry))};
    const auto size = static_cast<uint64_t>(archive_entry_size(entry));
    const int format = archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK;
    // ar holds only files, so GNU ar leaves the type out of the mode, and dpkg does not look at it.
    const auto type = format == ARCHIVE_FORMAT_AR ? AE_IFREG : archive_entry_filetype(entry);
    if (const char* first = archive_entry_hardlink(entry)) {
      member.same_as = contained_name(first);
      // cpio stores the contents with the last of the names.
      if (const auto known = positions_.find(member.same_as); size != 0 && known != positions_.end())
        members_[known->second].entry.file = file_of_bytes(contents(size));
    } else if (type == AE_IFLNK) {
      const char* link = archive_entry_symlink(entry);
      member.entry = link_entry(member.name, link != nullptr ? link : "");
    } else if (type == AE_IFREG) {
      member.entry = {Entry::Kind::kFile, file_of_bytes(contents(size))};
      if (format == ARCHIVE_FORMAT_CPIO && size == 0) positions_[member.name] = members_.size();
    } else {
      member.entry.kind = type == AE_IFDIR ? Entry::Kind::kFolder : Entry::Kind::kSpecial;
    }
    member.entry.permissions = {archive_entry_perm(entry), static_cast<uint32_t>(archive_entry_uid(entry)),
                                static_cast<uint32_t>(archive_entry_gid(entry)),
                                static_cast<uint32_t>(archive_entry_mtime(entry))};
    members_.push_back(std::move(member));
  }

  static constexpr std::array<char, kTarBlock> kPadding{};

  const Bytes& bytes_;
  const Limits& limits_;
  uint64_t& room_;
  std::unique_ptr<ByteStream> stream_;  // null for a plain archive
  std::vector<char> buffer_ = std::vector<char>(size_t{1} << 18);
  uint64_t supplied_ = 0;
  uint64_t header_limit_ = UINT64_MAX;
  bool has_ended_ = false;
  std::exception_ptr problem_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
  Spool spool_;
  std::vector<ArchiveMember> members_;
  StringMap<size_t> positions_;  // of the files whose contents may come later
};

}  // namespace

std::string contained_name(std::string_view name) {
  if (name.size() > limits::kPathBytes) fail("a name in the archive is too long");
  Strings parts;
  for (const std::string_view part : words(name, "/")) {
    if (part == "..") fail("the name {} leads out of the archive", name);
    if (part != ".") parts.emplace_back(part);
  }
  return join(parts, "/");
}

Entry link_entry(std::string_view name, std::string_view destination) {
  if (destination.size() > limits::kPathBytes) fail("the link {} is too long", name);
  return {.kind = Entry::Kind::kSymlink, .link = std::string(destination)};
}

bool may_be_tar(std::string_view bytes) {
  return is_compressed(bytes) || (bytes.size() >= kTarBlock && bytes.substr(257, 5) == "ustar");
}

std::vector<ArchiveMember> read_archive(const Bytes& bytes, const Limits& limits, uint64_t& room) {
  return ArchiveReader(bytes, limits, room).read();
}

std::vector<ArchiveMember> read_archive(const Bytes& bytes, const Limits& limits) {
  uint64_t room = limits::expanded_size(limits, bytes.size());
  return read_archive(bytes, limits, room);
}

}  // namespace hostfit
