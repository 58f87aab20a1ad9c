#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace hostfit {

// Immutable bytes that keep their storage alive. Cheap to copy.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string text);

  // Maps a regular file of this machine. Throws Error.
  static Bytes of_file(const std::string& path);
  // Copies a pipe, or standard input for "-", to a nameless temporary file. Throws Error past `most` bytes.
  static Bytes of_pipe(const std::string& path, uint64_t most);
  // Allocates `size` bytes and lets `write` fill them.
  static Bytes filled(size_t size, const std::function<void(std::span<char>)>& write);
  // The same in a nameless temporary file, which the kernel can page out. Throws Error when there is no room.
  static Bytes filled_on_disk(size_t size, const std::function<void(std::span<char>)>& write);

  std::string_view view() const { return view_; }
  size_t size() const { return view_.size(); }
  // Throws Error when the range is not inside.
  Bytes slice(uint64_t offset, uint64_t size) const;
  // Of a whole mapped file: gives back the pages that were read, which come again if they are wanted.
  void release_pages() const;
  bool is_mapped_file() const { return is_mapped_file_; }

 private:
  Bytes(std::shared_ptr<const void> owner, std::string_view view) : owner_(std::move(owner)), view_(view) {}

  std::shared_ptr<const void> owner_;
  std::string_view view_;
  bool is_mapped_file_ = false;
};

// Bounds-checked reads from untrusted bytes. A read outside throws Error, naming `what`.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, const char* what, std::endian order = std::endian::little)
      : bytes_(bytes), what_(what), order_(order) {}

  size_t size() const { return bytes_.size(); }
  bool holds(uint64_t offset, uint64_t size) const {
    return offset <= bytes_.size() && size <= bytes_.size() - offset;
  }
  std::string_view slice(uint64_t offset, uint64_t size) const {
    if (!holds(offset, size)) out_of_range(offset, size);
    return {bytes_.data() + offset, size};
  }
  // The NUL-terminated string at `offset`.
  std::string_view string(uint64_t offset) const;

  uint8_t u8(uint64_t offset) const { return static_cast<uint8_t>(slice(offset, 1)[0]); }
  uint16_t u16(uint64_t offset) const { return ordered(copy<uint16_t>(offset)); }
  uint32_t u32(uint64_t offset) const { return ordered(copy<uint32_t>(offset)); }
  uint64_t u64(uint64_t offset) const { return ordered(copy<uint64_t>(offset)); }

  // A record as it lies in the bytes, at any alignment.
  template <typename Record>
  Record copy(uint64_t offset) const {
    Record record;
    std::memcpy(static_cast<void*>(&record), slice(offset, sizeof record).data(), sizeof record);
    return record;
  }

 private:
  [[noreturn]] void out_of_range(uint64_t offset, uint64_t size) const;
  uint16_t ordered(uint16_t value) const {
    return order_ == std::endian::native ? value : __builtin_bswap16(value);
  }
  uint32_t ordered(uint32_t value) const {
    return order_ == std::endian::native ? value : __builtin_bswap32(value);
  }
  uint64_t ordered(uint64_t value) const {
    return order_ == std::endian::native ? value : __builtin_bswap64(value);
  }

  std::string_view bytes_;
  const char* what_;
  std::endian order_;
};

// The next multiple of `alignment`; 0 counts as 1.
constexpr uint64_t round_up(uint64_t value, uint64_t alignment) {
  return alignment <= 1 ? value : (value + alignment - 1) / alignment * alignment;
}

}  // namespace hostfit
