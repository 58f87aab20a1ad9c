#include "tree/tar_archive.h"

#include <array>
#include <charconv>
#include <map>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "tree/byte_stream.h"

namespace hostfit {
namespace {

constexpr size_t kTarBlock = 512;
constexpr size_t kLongestExtension = size_t{1} << 20;

class TarHeader {
 public:
  std::array<char, kTarBlock> block{};

  bool is_blank() const { return std::ranges::count(block, 0) == kTarBlock; }
  char type() const { return block[156]; }
  std::string link() const { return text(157, 100); }
  uint64_t size() const { return number(124, 12).value_or(UINT64_MAX); }
  std::string name() const {
    // GNU tar keeps other things where POSIX has the prefix.
    const bool has_prefix = text(257, 6) == "ustar" && block[345] != 0;
    return has_prefix ? text(345, 155) + "/" + text(0, 100) : text(0, 100);
  }
  bool is_sound() const {
    uint64_t sum = 0;
    for (size_t at = 0; at < kTarBlock; ++at)
      sum += at >= 148 && at < 156 ? ' ' : static_cast<uint8_t>(block[at]);
    return number(148, 8) == sum;
  }

 private:
  std::string text(size_t offset, size_t size) const {
    return std::string(cut({&block[offset], size}, std::string_view("\0", 1)).first);
  }
  // Octal, or after a byte of 0x80 in base 256.
  std::optional<uint64_t> number(size_t offset, size_t size) const {
    if (block[offset] == '\x80')
      return ByteReader({&block[offset], size}, "a tar header", std::endian::big).u64(size - 8);
    const std::string digits(trim(text(offset, size)));
    uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, value, 8).ptr == end ? std::optional(value) : std::nullopt;
  }
};

std::string contained_name(std::string_view name) {
  if (name.size() > limits::kPathBytes) fail("a name in the archive is too long");
  Strings parts;
  for (const std::string_view part : words(name, "/")) {
    if (part == "..") fail("the name {} leads out of the archive", name);
    if (part != ".") parts.emplace_back(part);
  }
  return join(parts, "/");
}

class TarReader {
 public:
  TarReader(const Bytes& archive, const Limits& limits)
      : limits_(limits), stream_(ByteStream::open(archive, limits)) {}

  std::vector<TarMember> read() {
    for (size_t count = 0; read_header(count == 0); ++count) {
      // A member may have an extended header before its own.
      limits::check_entries(limits_, count / 2);
      const char type = header_.type();
      if (type == 'x' || type == 'g' || type == 'L' || type == 'K') {
        read_extension(type);
      } else {
        read_member();
        extended_.clear();
      }
    }
    // A compressed stream's checksum comes at its very end.
    while (stream_->read(header_.block) != 0) continue;
    return std::move(members_);
  }

 private:
  bool read_header(bool is_first) {
    header_ = {};
    const size_t count = stream_->read(header_.block);
    // umoci writes layers that stop after the last member's last byte, so a clean end is no error.
    if (header_.is_blank() && (count == kTarBlock || (count == 0 && !is_first))) return false;
    if (count == kTarBlock && header_.is_sound()) return true;
    fail("{}", is_first            ? "it is not a tar archive"
               : count < kTarBlock ? "the archive is cut short"
                                   : "a tar header is damaged");
  }

  Bytes take_padded(uint64_t size) {
    Bytes bytes = stream_->take(size);
    std::array<char, kTarBlock> padding;
    stream_->read(std::span(padding).first(round_up(size, kTarBlock) - size));
    return bytes;
  }

  // PAX records, or GNU's long name or link, which apply to the next member.
  void read_extension(char type) {
    if (header_.size() > kLongestExtension) fail("an extended tar header is too long");
    const Bytes bytes = take_padded(header_.size());
    std::string_view text = bytes.view();
    if (type == 'L' || type == 'K')
      extended_[type == 'L' ? "path" : "linkpath"] = text.substr(0, text.find('\0'));
    while (type == 'x' && !text.empty()) {
      const std::string_view digits = cut(text, " ").first;
      const uint64_t length = parse_number(digits).value_or(0);
      if (length < digits.size() + 2 || length > text.size()) fail("an extended tar header is damaged");
      const auto [key, value] = cut(text.substr(digits.size() + 1, length - digits.size() - 2), "=");
      extended_[std::string(key)] = value;
      text.remove_prefix(length);
    }
  }

  std::string extended_or(const std::string& key, const std::string& plain) const {
    const auto found = extended_.find(key);
    return found == extended_.end() ? plain : found->second;
  }

  void read_member() {
    limits::check_entries(limits_, members_.size() + 1);
    const std::string name = extended_or("GNU.sparse.name", extended_or("path", header_.name()));
    const std::string link = extended_or("linkpath", header_.link());
    const uint64_t size = parse_number(extended_or("size", "")).value_or(header_.size());
    const char type = header_.type();
    TarMember member{contained_name(name)};
    if (type == '1') {
      member.same_as = contained_name(link);
    } else if (type == '2') {
      if (link.size() > limits::kPathBytes) fail("the link {} is too long", name);
      member.entry = {.kind = Entry::Kind::kSymlink, .link = link};
    } else if (type == '5' || (type == 0 && name.ends_with('/'))) {
      member.entry.kind = Entry::Kind::kFolder;
    } else if (type == '3' || type == '4' || type == '6') {
      member.entry.kind = Entry::Kind::kSpecial;
    } else {
      if (type == 'S') skip_sparse_map();
      const bool is_sparse = std::ranges::any_of(
          extended_, [](const auto& each) { return each.first.starts_with("GNU.sparse."); });
      Bytes bytes = take_padded(size);
      const bool is_plain = !is_sparse && (type == '0' || type == 0 || type == '7');
      member.entry =
          is_plain ? Entry{Entry::Kind::kFile, file_of_bytes(std::move(bytes))} : Entry{Entry::Kind::kUnseen};
    }
    members_.push_back(std::move(member));
  }

  void skip_sparse_map() {
    std::array<char, kTarBlock> map{};
    for (bool more = header_.block[482] != 0; more; more = map[504] != 0) {
      if (stream_->read(map) != kTarBlock) fail("the archive is cut short");
    }
  }

  const Limits& limits_;
  std::unique_ptr<ByteStream> stream_;
  TarHeader header_;
  std::map<std::string, std::string> extended_;
  std::vector<TarMember> members_;
};

}  // namespace

bool may_be_tar(std::string_view bytes) {
  return !compression_of(bytes).empty() || (bytes.size() >= kTarBlock && bytes.substr(257, 5) == "ustar");
}

std::vector<TarMember> read_tar(const Bytes& archive, const Limits& limits) {
  return TarReader(archive, limits).read();
}

}  // namespace hostfit
