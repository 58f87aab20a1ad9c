#include "tree/zip_directory.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"

namespace hostfit {
namespace {

constexpr uint32_t kInZip64Field = 0xffffffff;

struct Directory {
  uint64_t offset;
  uint64_t size;
  uint64_t prefix;  // bytes before the archive proper, such as a zipapp's #! line
};

Directory locate_directory(std::string_view archive) {
  constexpr size_t kEndSize = 22;
  constexpr size_t kLongestComment = 65535;
  const ByteReader bytes(archive, "the archive");
  const size_t tail = archive.size() - std::min(archive.size(), kEndSize + kLongestComment);
  size_t end = archive.size() < kEndSize
                   ? std::string_view::npos
                   : archive.substr(tail).rfind("PK\5\6", archive.size() - tail - kEndSize);
  if (end == std::string_view::npos) fail("the zip archive is cut short: its directory is missing");
  end += tail;

  uint64_t size = bytes.u32(end + 12);
  uint64_t offset = bytes.u32(end + 16);
  constexpr size_t kLocatorSize = 20;
  constexpr size_t kEnd64Size = 56;
  if (end >= kLocatorSize + kEnd64Size && bytes.slice(end - kLocatorSize, 4) == "PK\6\7") {
    end -= kLocatorSize + kEnd64Size;
    if (bytes.slice(end, 4) != "PK\6\6") fail("the zip64 end record is damaged");
    size = bytes.u64(end + 40);
    offset = bytes.u64(end + 48);
  }
  if (size > end || offset > end - size) fail("the zip archive is damaged: its directory lies outside it");
  return {end - size, size, end - size - offset};
}

void read_zip64_field(std::string_view extra_fields, ZipRecord& record, uint64_t& header_offset) {
  const ByteReader fields(extra_fields, "a zip64 field");
  for (uint64_t at = 0; fields.holds(at, 4); at += 4 + fields.u16(at + 2)) {
    if (fields.u16(at) != 1) continue;
    uint64_t next = at + 4;
    for (uint64_t* value : {&record.size, &record.stored_size, &header_offset}) {
      if (*value != kInZip64Field) continue;
      *value = fields.u64(next);
      next += 8;
    }
  }
}

}  // namespace

std::vector<ZipRecord> read_zip_directory(std::string_view archive, const Limits& limits) {
  const Directory place = locate_directory(archive);
  const ByteReader directory(archive.substr(place.offset, place.size), "the zip directory");
  const ByteReader members(archive.substr(place.prefix, place.offset - place.prefix), "the archive");

  std::vector<ZipRecord> records;
  std::vector<std::pair<uint64_t, uint64_t>> extents;
  for (uint64_t at = 0; at < directory.size();) {
    if (directory.slice(at, 4) != "PK\1\2")
      fail("the zip directory is damaged at entry {}", records.size() + 1);
    limits::check_entries(limits, records.size() + 1);
    const uint64_t name_size = directory.u16(at + 28);
    const uint64_t extra_size = directory.u16(at + 30);
    ZipRecord record{.name = std::string(directory.slice(at + 46, name_size)),
                     .stored_size = directory.u32(at + 20),
                     .size = directory.u32(at + 24),
                     .crc = directory.u32(at + 16),
                     .method = directory.u16(at + 10),
                     .is_symlink = S_ISLNK(directory.u32(at + 38) >> 16)};
    uint64_t header = directory.u32(at + 42);
    read_zip64_field(directory.slice(at + 46 + name_size, extra_size), record, header);
    if ((directory.u16(at + 8) & 1) != 0) fail("{} is encrypted", record.name);

    if (!members.holds(header, 30) || members.slice(header, 4) != "PK\3\4" ||
        members.slice(header + 30, members.u16(header + 26)) != record.name) {
      fail("{} is not where the zip directory says", record.name);
    }
    const uint64_t data = header + 30 + name_size + members.u16(header + 28);
    if (!members.holds(data, record.stored_size)) fail("{} runs past the end of the archive", record.name);
    record.data_offset = place.prefix + data;
    extents.emplace_back(header, data + record.stored_size);
    records.push_back(std::move(record));
    at += 46 + name_size + extra_size + directory.u16(at + 32);
  }

  std::ranges::sort(extents);
  const auto overlap = [](const auto& first, const auto& second) { return second.first < first.second; };
  if (std::ranges::adjacent_find(extents, overlap) != extents.end()) fail("members of the archive overlap");
  return records;
}

}  // namespace hostfit
