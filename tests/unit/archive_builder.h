// Writes zip and tar archives from PKWARE's APPNOTE and POSIX's ustar and pax, sharing nothing with the
// readers.
#pragma once

#include <fmt/format.h>
#include <libdeflate.h>
#include <zstd.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hostfit::test {

struct Archived {
  std::string name;
  std::string content;  // or where a link leads
  char type = '0';      // as in tar: '0' a file, '1' a hard link, '2' a symbolic link, '5' a folder
};

inline std::string deflated(const std::string& bytes, decltype(&libdeflate_gzip_compress) compress) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  std::string packed(libdeflate_gzip_compress_bound(compressor.get(), bytes.size()), '\0');
  packed.resize(compress(compressor.get(), bytes.data(), bytes.size(), packed.data(), packed.size()));
  return packed;
}
inline std::string gzip_of(const std::string& bytes) { return deflated(bytes, libdeflate_gzip_compress); }
inline std::string zstd_of(const std::string& bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

// Each is a number and its size in bytes.
inline std::string zip_fields(std::initializer_list<std::pair<uint64_t, int>> numbers) {
  std::string bytes;
  for (const auto& [number, size] : numbers) {
    for (int at = 0; at < size; ++at) bytes += static_cast<char>(number >> (8 * at));
  }
  return bytes;
}

// Of files only. `method` is 0 for stored, 8 for deflate or 93 for zstd.
inline std::string zip_of(const std::vector<Archived>& members, uint16_t method = 0, bool zip64 = false) {
  std::string body;
  std::string directory;
  const auto narrow = [&](uint64_t number) {
    return std::pair<uint64_t, int>(zip64 ? UINT32_MAX : number, 4);
  };
  for (const Archived& member : members) {
    const std::string& plain = member.content;
    const std::string stored = method == 0   ? plain
                               : method == 8 ? deflated(plain, libdeflate_deflate_compress)
                                             : zstd_of(plain);
    const std::string extra =
        zip64 ? zip_fields({{1, 2}, {24, 2}, {plain.size(), 8}, {stored.size(), 8}, {body.size(), 8}}) : "";
    const std::string common = zip_fields({{45, 2},
                                           {0, 2},
                                           {method, 2},
                                           {0, 4},
                                           {libdeflate_crc32(0, plain.data(), plain.size()), 4},
                                           narrow(stored.size()),
                                           narrow(plain.size()),
                                           {member.name.size(), 2},
                                           {extra.size(), 2}});
    directory +=
        fmt::format("PK\1\2\x2d\3{}{}{}{}", common,
                    zip_fields({{0, 6}, {0100644U << 16, 4}, narrow(body.size())}), member.name, extra);
    body += fmt::format("PK\3\4{}{}{}{}", common, member.name, extra, stored);
  }
  const size_t count = members.size();
  std::string end;
  if (zip64) {
    end = "PK\6\6" +
          zip_fields({{44, 8},
                      {45, 2},
                      {45, 2},
                      {0, 8},
                      {count, 8},
                      {count, 8},
                      {directory.size(), 8},
                      {body.size(), 8}}) +
          "PK\6\7" + zip_fields({{0, 4}, {body.size() + directory.size(), 8}, {1, 4}});
  }
  return body + directory + end + "PK\5\6" +
         zip_fields({{0, 4}, {count, 2}, {count, 2}, narrow(directory.size()), narrow(body.size()), {0, 2}});
}

inline std::string tar_record(const Archived& member) {
  const bool is_link = member.type == '1' || member.type == '2';
  const std::string data = is_link ? "" : member.content;
  std::string header(512, '\0');
  const auto put = [&](size_t at, const std::string& text) { header.replace(at, text.size(), text); };
  put(0, member.name.substr(0, 100));
  put(124, fmt::format("{:011o}", data.size()));
  put(148, std::string(8, ' ') + member.type + (is_link ? member.content : ""));
  put(257, "ustar");
  put(263, "00");
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  put(148, fmt::format("{:06o}", sum) + '\0');
  return header + data + std::string(-data.size() % 512, '\0');
}

// A name of 101 to 980 bytes goes into a pax record, or else into GNU's.
inline std::string tar_of(const std::vector<Archived>& members, bool pax = true) {
  std::string bytes;
  for (const Archived& member : members) {
    if (member.name.size() > 100) {
      bytes +=
          pax ? tar_record({"pax", fmt::format("{} path={}\n", member.name.size() + 10, member.name), 'x'})
              : tar_record({"././@LongLink", member.name + '\0', 'L'});
    }
    bytes += tar_record(member);
  }
  return bytes + std::string(1024, '\0');
}

}  // namespace hostfit::test
