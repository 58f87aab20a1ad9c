#include "artifact/rpm_header.h"

#include "base/error.h"
#include "base/limits.h"

namespace hostfit {
namespace {

ByteReader rpm_header_reader(std::string_view bytes) { return {bytes, "the rpm's header", std::endian::big}; }

}  // namespace

RpmHeader::RpmHeader(std::string_view file, uint64_t start) {
  const ByteReader reader = rpm_header_reader(file);
  if (reader.slice(start, 4) != "\x8e\xad\xe8\x01") fail("the rpm's header is damaged");
  index_ = reader.slice(start + 16, uint64_t{16} * reader.u32(start + 8));
  data_ = reader.slice(start + 16 + index_.size(), reader.u32(start + 12));
}

RpmHeader::Field RpmHeader::field(Tag tag) const {
  const ByteReader index = rpm_header_reader(index_);
  for (uint64_t at = 0; at < index.size(); at += 16) {
    if (index.u32(at) == tag) return {index.u32(at + 4), index.u32(at + 8), index.u32(at + 12)};
  }
  return {};
}

Strings RpmHeader::texts(Tag tag) const {
  constexpr uint32_t kString = 6, kStrings = 8;
  const auto [type, start, count] = field(tag);
  Strings values;
  if (type != kString && type != kStrings) return values;
  for (uint64_t offset = start; values.size() < count; offset += values.back().size() + 1)
    values.emplace_back(rpm_header_reader(data_).string(offset));
  return values;
}

std::vector<uint64_t> RpmHeader::numbers(Tag tag) const {
  constexpr uint32_t kInt16 = 3, kInt32 = 4, kInt64 = 5;
  const auto [type, start, count] = field(tag);
  const ByteReader data = rpm_header_reader(data_);
  std::vector<uint64_t> values;
  for (uint64_t index = 0; index < count && type >= kInt16 && type <= kInt64; ++index) {
    values.push_back(type == kInt16   ? data.u16(start + 2 * index)
                     : type == kInt32 ? data.u32(start + 4 * index)
                                      : data.u64(start + 8 * index));
  }
  return values;
}

std::vector<ListedFile> RpmHeader::files(const Limits& limits) const {
  constexpr uint64_t kGhost = 1 << 6;
  limits::check_entries(limits, field(kBaseNames).count);
  const Strings names = texts(kBaseNames), folders = texts(kFolderNames);
  const auto one_for_each = [&](auto values, bool is_optional = false) {
    if (is_optional && values.empty()) values.resize(names.size());
    if (values.size() != names.size()) fail("the rpm's list of files is damaged");
    return values;
  };
  const auto folder_indexes = one_for_each(numbers(kFolderIndexes));
  const auto modes = one_for_each(numbers(kFileModes));
  const auto sizes = one_for_each(numbers(field(kLongFileSizes).count != 0 ? kLongFileSizes : kFileSizes));
  const auto links = one_for_each(texts(kFileLinks), true);
  const auto flags = one_for_each(numbers(kFileFlags), true);
  const auto devices = one_for_each(numbers(kFileDevices), true);
  const auto inodes = one_for_each(numbers(kFileInodes), true);

  std::vector<ListedFile> files;
  uint64_t path_bytes = 0;
  for (size_t index = 0; index < names.size(); ++index) {
    if (folder_indexes[index] >= folders.size()) fail("the rpm's list of files is damaged");
    files.push_back({.name = folders[folder_indexes[index]] + names[index],
                     .mode = modes[index],
                     .size = sizes[index],
                     .link = links[index],
                     .device_and_inode = {devices[index], inodes[index]},
                     .is_ghost = (flags[index] & kGhost) != 0});
    // A long folder is written once, and may be named by every file.
    limits::check_path_bytes(limits, path_bytes += files.back().name.size());
  }
  return files;
}

}  // namespace hostfit
