#include "tree/byte_stream.h"

#include <archive.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace hostfit {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";

struct Compression {
  std::string_view name;
  std::string_view magic;
  int (*support)(archive*);
};

// Only those that are linked in. For others, libarchive would start a program.
constexpr auto kCompressions = std::to_array<Compression>({
    {"zstd", "\x28\xb5\x2f\xfd", archive_read_support_filter_zstd},
    {"xz", "\3757zXZ", archive_read_support_filter_xz},
    {"bzip2", "BZh", archive_read_support_filter_bzip2},
    {"lz4", "\x04\x22\x4d\x18", archive_read_support_filter_lz4},
    {"lzip", "LZIP\1", archive_read_support_filter_lzip},
    {"lzma", {"\x5d\0\0", 3}, archive_read_support_filter_lzma},
    {"compress", "\x1f\x9d", archive_read_support_filter_compress},
});

const Compression* compression_of(std::string_view bytes) {
  const auto* found = std::ranges::find_if(
      kCompressions, [&](const Compression& each) { return bytes.starts_with(each.magic); });
  return found == kCompressions.end() ? nullptr : found;
}

// Not libarchive's gzip filter, which does not verify the checksum.
class GzipStream : public ByteStream {
 public:
  explicit GzipStream(Bytes bytes) : bytes_(std::move(bytes)), input_(bytes_.view()) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  GzipStream(const GzipStream&) = delete;
  ~GzipStream() override { inflateEnd(&state_); }

  size_t read(std::span<char> buffer) override {
    constexpr size_t kLargestStep = size_t{1} << 30;
    state_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    const size_t room = state_.avail_out = std::min(buffer.size(), kLargestStep);
    // Several members may follow one another, and after the last there may be padding.
    while (state_.avail_out == room && (!at_member_end_ || input_.starts_with(kGzipMagic))) {
      if (at_member_end_) inflateReset(&state_);
      state_.next_in = reinterpret_cast<const Bytef*>(input_.data());
      const size_t offered = state_.avail_in = std::min(input_.size(), kLargestStep);
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status == Z_BUF_ERROR) fail("the archive is cut short");
      if (status != Z_OK && status != Z_STREAM_END)
        fail("the gzip stream is damaged: {}", state_.msg ? state_.msg : "it cannot be inflated");
      input_.remove_prefix(offered - state_.avail_in);
      at_member_end_ = status == Z_STREAM_END;
    }
    return room - state_.avail_out;
  }

 private:
  Bytes bytes_;
  std::string_view input_;
  z_stream state_{};
  bool at_member_end_ = false;
};

class FilteredStream : public ByteStream {
 public:
  FilteredStream(Bytes bytes, const Compression& compression)
      : bytes_(std::move(bytes)), name_(compression.name) {
    if (compression.support(reader_.get()) != ARCHIVE_OK) fail("this build cannot read {}", name_);
    archive_read_support_format_raw(reader_.get());
    archive_entry* entry = nullptr;
    if (archive_read_open_memory(reader_.get(), bytes_.view().data(), bytes_.size()) != ARCHIVE_OK ||
        archive_read_next_header(reader_.get(), &entry) != ARCHIVE_OK ||
        archive_filter_count(reader_.get()) != 2)
      refuse();
  }

  size_t read(std::span<char> buffer) override {
    const la_ssize_t count = archive_read_data(reader_.get(), buffer.data(), buffer.size());
    if (count < 0) refuse();
    return count;
  }

 private:
  [[noreturn]] void refuse() const { fail("the {} stream is cut short or damaged", name_); }

  Bytes bytes_;
  std::string_view name_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

bool is_compressed(std::string_view bytes) {
  return bytes.starts_with(kGzipMagic) || compression_of(bytes) != nullptr;
}

std::unique_ptr<ByteStream> ByteStream::open(const Bytes& bytes) {
  if (bytes.view().starts_with(kGzipMagic)) return std::make_unique<GzipStream>(bytes);
  const Compression* compression = compression_of(bytes.view());
  return compression != nullptr ? std::make_unique<FilteredStream>(bytes, *compression) : nullptr;
}

}  // namespace hostfit
