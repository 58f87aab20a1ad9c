#include "target/ld_so_cache.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"

namespace hostfit {
namespace {

constexpr std::string_view kOldMagic = "ld.so-1.7.0";
constexpr std::string_view kNewMagic = "glibc-ld.so.cache1.1";
constexpr uint32_t kExtensionMagic = 0xeaa42174;

std::string cache_string(const ByteReader& cache, uint64_t offset) {
  const std::string_view text = cache.string(offset);
  if (text.size() > limits::kPathBytes) fail("a name in the cache is too long");
  return std::string(text);
}

// Both layouts start an entry with its flags, key and value. Strings are counted from `strings_at`.
CacheEntry read_cache_entry(const ByteReader& cache, uint64_t at, uint64_t strings_at) {
  return {.name = cache_string(cache, strings_at + cache.u32(at + 4)),
          .path = cache_string(cache, strings_at + cache.u32(at + 8)),
          .flags = cache.u32(at)};
}

std::string hwcaps_name(const ByteReader& cache, uint64_t header, uint64_t index) {
  constexpr uint32_t kMostSections = 16;
  const uint64_t extension = cache.u32(header + 32);
  if (extension == 0 || cache.u32(extension) != kExtensionMagic) return "?";
  for (uint64_t section = 0; section < std::min(cache.u32(extension + 4), kMostSections); ++section) {
    const uint64_t at = extension + 8 + section * 16;
    if (cache.u32(at) == 1 && index < cache.u32(at + 12) / 4) {
      // ldconfig counts these strings from the header and the loader from the start of the file, so that
      // after an old-format part the names are junk to the loader too.
      const std::string_view name = cache.string(cache.u32(cache.u32(at + 8) + index * 4));
      return name.empty() || name.size() > limits::kPathBytes ? "?" : std::string(name);
    }
  }
  return "?";
}

std::vector<CacheEntry> read_new_layout(const ByteReader& cache, uint64_t header, bool big_endian) {
  const uint8_t order = cache.u8(header + 28) & 3;
  if (order != 0 && order != (big_endian ? 3 : 2)) return {};
  std::vector<CacheEntry> entries;
  for (uint64_t index = 0; index < cache.u32(header + 20); ++index) {
    const uint64_t at = header + 48 + index * 24;
    CacheEntry entry = read_cache_entry(cache, at, header);
    const uint64_t hwcap = cache.u64(at + 16);
    if ((hwcap >> 62) == 1) {
      entry.hwcaps_folder = hwcaps_name(cache, header, hwcap & UINT32_MAX);
    } else {
      entry.legacy_hwcap = hwcap != 0;
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::vector<CacheEntry> read_ld_so_cache(std::string_view bytes, const Architecture& architecture) {
  const ByteReader cache(bytes, "ld.so.cache",
                         architecture.big_endian ? std::endian::big : std::endian::little);
  try {
    if (bytes.starts_with(kNewMagic)) return read_new_layout(cache, 0, architecture.big_endian);
    if (!bytes.starts_with(kOldMagic)) return {};
    const uint64_t end = 16 + uint64_t{cache.u32(12)} * 12;
    const uint64_t new_part = round_up(end, architecture.is_64_bit ? 8 : 4);
    if (new_part < bytes.size() && bytes.substr(new_part).starts_with(kNewMagic)) {
      return read_new_layout(cache, new_part, architecture.big_endian);
    }
    std::vector<CacheEntry> entries;
    for (uint64_t at = 16; at < end; at += 12) entries.push_back(read_cache_entry(cache, at, end));
    return entries;
  } catch (const Error&) {
    return {};
  }
}

std::string write_ld_so_cache(const std::vector<CacheEntry>& entries, const Architecture& architecture) {
  constexpr size_t kHeader = 48, kEntry = 24, kExtension = 24;
  Strings levels;
  for (const CacheEntry& entry : entries) {
    if (!entry.hwcaps_folder.empty()) add_once(levels, entry.hwcaps_folder);
  }
  const size_t extension = kHeader + entries.size() * kEntry;
  std::string bytes(kNewMagic);
  bytes.resize(extension + kExtension + levels.size() * 4);
  const auto put = [&](size_t at, uint64_t value, size_t size = 4) {
    for (size_t index = 0; index < size; ++index)
      bytes[at + (architecture.big_endian ? size - 1 - index : index)] =
          static_cast<char>(value >> (8 * index));
  };
  const auto put_string = [&](size_t at, const std::string& text) {
    put(at, bytes.size());
    bytes.append(text).push_back('\0');
  };
  put(20, entries.size());
  put(32, extension);
  for (size_t index = 0; index < entries.size(); ++index) {
    const CacheEntry& entry = entries[index];
    const size_t at = kHeader + index * kEntry;
    put(at, entry.flags);
    put_string(at + 4, entry.name);
    put_string(at + 8, entry.path);
    if (const auto level = std::ranges::find(levels, entry.hwcaps_folder); level != levels.end())
      put(at + 16, uint64_t{1} << 62 | static_cast<uint64_t>(level - levels.begin()), 8);
  }
  put(extension, kExtensionMagic);
  put(extension + 4, 1);  // one section, of the tag for these names
  put(extension + 8, 1);
  put(extension + 16, extension + kExtension);
  put(extension + 20, levels.size() * 4);
  for (size_t index = 0; index < levels.size(); ++index)
    put_string(extension + kExtension + index * 4, levels[index]);
  return bytes;
}

}  // namespace hostfit
