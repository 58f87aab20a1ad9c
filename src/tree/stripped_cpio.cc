#include "tree/stripped_cpio.h"

#include <sys/stat.h>

#include <map>
#include <optional>

#include "base/error.h"
#include "base/limits.h"
#include "tree/byte_stream.h"
#include "tree/spool.h"

namespace hostfit {
namespace {

constexpr std::string_view kStrippedMagic = "07070X";

// Fills as much of `buffer` as the stream has left.
size_t read_fully(ByteStream& stream, std::span<char> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const size_t count = stream.read(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

class StrippedPayload {
 public:
  StrippedPayload(const Bytes& bytes, const Limits& limits, uint64_t& room)
      : bytes_(bytes), limits_(limits), room_(room), stream_(ByteStream::open(bytes)) {}

  // The place in the list of the file that follows. Nothing at the end.
  std::optional<uint64_t> next_index() {
    constexpr uint64_t kDigits = 8, kNoFile = 0xffffffff, kRestOfFullHeader = 104;
    constexpr std::string_view kTrailer{"TRAILER!!!\0", 11};
    skip_padding();
    const Bytes magic = take(kStrippedMagic.size());
    if (magic.view() == kStrippedMagic) {
      const auto index = parse_number("0x" + std::string(take(kDigits).view()));
      if (!index) fail("a member's header is damaged");
      skip_padding();
      return *index == kNoFile ? std::nullopt : index;
    }
    // The trailer is that of any other cpio.
    if ((magic.view() != "070701" && magic.view() != "070702") ||
        !take(kRestOfFullHeader + kTrailer.size()).view().ends_with(kTrailer))
      fail("a member's header is damaged");
    return std::nullopt;
  }

  Bytes take(uint64_t size) {
    const uint64_t start = std::exchange(offset_, offset_ + size);
    if (!stream_) {
      if (size > bytes_.size() - start) fail("the archive is cut short");
      return bytes_.slice(start, size);
    }
    limits::spend_room(limits_, room_, size);
    const auto [bytes, buffer] = spool_.take(size);
    if (read_fully(*stream_, buffer) != size) fail("the archive is cut short");
    return bytes;
  }

  // A compressed stream's checksum comes at its very end.
  void read_to_end() {
    std::vector<char> buffer(size_t{1} << 16);
    while (const size_t count = stream_ ? stream_->read(buffer) : 0)
      limits::spend_room(limits_, room_, count);
  }

 private:
  void skip_padding() { take(round_up(offset_, 4) - offset_); }

  const Bytes& bytes_;
  const Limits& limits_;
  uint64_t& room_;
  std::unique_ptr<ByteStream> stream_;  // null for a plain payload
  uint64_t offset_ = 0;
  Spool spool_;
};

// For each file, the one that its contents are packed with: the last of its hard links.
std::vector<size_t> holders_of_contents(std::span<const ListedFile> files) {
  std::vector<size_t> holders(files.size());
  std::map<std::pair<uint64_t, uint64_t>, size_t> last;
  for (size_t index = files.size(); index-- > 0;) {
    const ListedFile& file = files[index];
    const bool may_be_linked = S_ISREG(file.mode) && !file.is_ghost && file.device_and_inode.second != 0;
    holders[index] = may_be_linked ? last.try_emplace(file.device_and_inode, index).first->second : index;
  }
  return holders;
}

}  // namespace

bool is_stripped_cpio(const Bytes& bytes) {
  const auto stream = ByteStream::open(bytes);
  if (!stream) return bytes.view().starts_with(kStrippedMagic);
  std::string start(kStrippedMagic.size(), '\0');
  read_fully(*stream, start);
  return start == kStrippedMagic;
}

std::vector<ArchiveMember> read_stripped_cpio(const Bytes& bytes, std::span<const ListedFile> files,
                                              const Limits& limits, uint64_t& room) {
  const std::vector<size_t> holders = holders_of_contents(files);
  std::vector<Entry> entries(files.size());
  StrippedPayload payload(bytes, limits, room);
  while (const auto index = payload.next_index()) {
    if (*index >= files.size() || files[*index].is_ghost || entries[*index].kind != Entry::Kind::kAbsent)
      fail("the payload does not match the rpm's list of files");
    const ListedFile& file = files[*index];
    Entry& entry = entries[*index];
    if (S_ISLNK(file.mode)) {
      entry = link_entry(file.name, file.link);
      payload.take(file.size);
    } else if (S_ISREG(file.mode)) {
      limits::check_member_size(limits, file.size);
      entry.kind = Entry::Kind::kFile;
      if (holders[*index] == *index) entry.file = file_of_bytes(payload.take(file.size));
    } else {
      entry.kind = S_ISDIR(file.mode) ? Entry::Kind::kFolder : Entry::Kind::kSpecial;
    }
  }
  payload.read_to_end();

  std::vector<ArchiveMember> members;
  for (size_t index = 0; index < files.size(); ++index) {
    if (files[index].is_ghost) continue;
    if (entries[index].kind == Entry::Kind::kAbsent) fail("the payload lacks {}", files[index].name);
    members.push_back({contained_name(files[index].name), entries[holders[index]]});
  }
  return members;
}

}  // namespace hostfit
